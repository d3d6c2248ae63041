"""What a person can do about a provider's failure."""

import re
from urllib.parse import urlsplit

from deepnode.plumbing.proxies import proxy_for
from deepnode.plumbing.redaction import redact
from deepnode.providers.failures import ProviderError
from deepnode.providers.lineup import retirement_of

_BY_KIND = {
    "overflow": "Shorten the prompt, or set 'context_window' to what the model can hold.",
    "unpaid": "Waiting a moment will not help: add credit or raise the account's quota, or choose another model.",
    "silent": "If it is just slow, raise the model's 'timeout_seconds'.",
    "bad_call": "Send the message again, or choose a model that is better at calling tools.",
}
# The first that matches wins.
_BY_WORDS = (
    (r"CERTIFICATE", "If a company proxy signs its own certificates, set SSL_CERT_FILE to its CA bundle."),
    (r"API key not valid|API_KEY_INVALID", "Check the credential."),
    (r"enable-auto-tool-choice", "Start vLLM with both flags, and the parser that suits this model."),
    (r"--jinja", "Start llama-server with --jinja."),
    (r"Unexpected endpoint", "Check 'base_url': it usually ends in /v1."),
    (r"not support tools|support tool use|tool calling.* not supported", "Choose a model that can call tools."),
    (
        r"'tools'.*(too long|maximum)|too many tools",
        "Turn on the agent's 'enable_tool_search', or connect fewer tools.",
    ),
    (r"support thinking|reasoning.effort|thinking.(type|level|budget)", "Set the model's 'thinking' to default."),
    (r"max_(output_|completion_)?tokens", "Change the model's 'max_tokens', or leave it empty."),
    (r"deployment.*(not exist|not found)", "On Azure, 'model' is the name of your deployment. Check it."),
    (r"decommissioned|deprecated|no longer (supported|available)", "The model is retired. Choose a current one."),
    (r"must be verified", "Verify the organisation with the provider, or choose another model."),
    (r"content.(management|filter|policy)|flagged|moderation", "The provider's filter refused it. Put it another way."),
    (r"more system memory", "Choose a smaller model, or lower the agent's 'context_window'."),
)
_BY_STATUS = {
    401: "Check the credential.",
    403: "Check that the credential may use this model.",
    404: "Check the model's name and the URL.",
    429: "Wait and try again, or check the account's quota.",
}


def advice_for(failure: ProviderError, provider: str, url: str) -> str:
    url = redact(url.rstrip("/"))
    if failure.kind == "unreachable":
        if url and proxy_for(url):
            return "Requests go through the environment's proxy. Check it, or list this host in NO_PROXY."
        start = " If it is not running, start it with: ollama serve" if provider == "ollama" else ""
        return f"Check that {url or 'its URL'} is right, and that the server is up.{start}"
    if failure.kind in _BY_KIND:
        return _BY_KIND[failure.kind]
    retirement = retirement_of(provider, failure.model)
    if retirement and retirement.is_past and failure.status in (400, 404, 410) and failure.is_about("model"):
        return str(retirement)
    if provider == "ollama" and failure.status == 404 and failure.is_about("model"):
        return f"Download it with: ollama pull {failure.model}"
    if provider == "openai_compatible" and failure.status == 404 and not urlsplit(url).path:
        return f"The URL usually ends in /v1. Try {url}/v1."
    fitting = (advice for words, advice in _BY_WORDS if re.search(words, failure.said, re.IGNORECASE))
    return next(fitting if failure.kind == "refused" else iter(()), _BY_STATUS.get(failure.status or 0, ""))
