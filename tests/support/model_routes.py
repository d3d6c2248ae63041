"""A provider's embeddings and transcriptions, which refuse what OpenAI's API reference says that it refuses."""

import base64
import email
import json
import struct

from tests.support.dialects.shared import RefusedError

AUDIO_ENDINGS = ("flac", "mp3", "mp4", "mpeg", "mpga", "m4a", "ogg", "wav", "webm")
MEANINGS = [("holiday", "vacation", "leave"), ("refund", "money"), ("laptop", "computer")]


def embeddings(provider, raw, _headers):
    """A text's vector says which of the MEANINGS it has a word of."""
    body = json.loads(raw)
    if not (texts := body["input"]) or not all(texts):
        raise RefusedError("'input' has to have texts, none of them empty")
    if len(texts) > 32:  # As Hugging Face's Text Embeddings Inference does.
        raise RefusedError(f"batch size {len(texts)} > maximum allowed batch size 32")
    provider.embedded += texts
    vectors = [[float(any(word in text.lower() for word in words)) - 0.1 for words in MEANINGS] for text in texts]
    if body.get("encoding_format") == "base64":
        vectors = [base64.b64encode(struct.pack(f"<{len(each)}f", *each)).decode() for each in vectors]
    data = [{"object": "embedding", "index": index, "embedding": each} for index, each in enumerate(vectors)]
    return {"data": data, "model": body["model"], "usage": {"prompt_tokens": 7 * len(texts)}}


def azure_embeddings(provider, raw, headers):
    if "api-key" not in headers:
        raise RefusedError("Access token is missing, invalid, audience is incorrect, or have expired.")
    return embeddings(provider, raw, headers)


def transcriptions(provider, raw, headers):
    form = email.message_from_bytes(f"content-type: {headers['content-type']}\r\n\r\n".encode() + raw)
    parts = {part.get_param("name", header="content-disposition"): part for part in form.get_payload()}
    if parts["file"].get_filename("").rpartition(".")[2] not in AUDIO_ENDINGS:
        raise RefusedError(f"Invalid file format. Supported formats: {AUDIO_ENDINGS}")
    provider.heard.append(parts["file"].get_payload(decode=True))
    if parts["model"].get_payload() in ("whisper-1", "gpt-transcribe"):
        return {"text": provider.transcript, "usage": {"type": "duration", "seconds": 60}}
    usage = {"input_tokens": 1000, "input_token_details": {"audio_tokens": 1000}, "output_tokens": 100}
    return {"text": provider.transcript, "usage": {"type": "tokens", **usage, "total_tokens": 1100}}


AZURE_EMBEDDINGS = "/openai/deployments/mine/embeddings?api-version=2024-10-21"
ROUTES = {"/v1/embeddings": embeddings, AZURE_EMBEDDINGS: azure_embeddings, "/v1/audio/transcriptions": transcriptions}
