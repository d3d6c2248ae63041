import { useMutation } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { IconButton } from "../ui/Button";

const release = (recorder?: MediaRecorder) => recorder?.stream.getTracks().forEach((track) => track.stop());

/** Records a voice note, to be attached like any file. */
export function Microphone({ onRecorded }: { onRecorded: (file: File) => void }) {
  const [recorder, setRecorder] = useState<MediaRecorder>();
  const start = useMutation({
    mutationFn: async () => {
      if (!window.isSecureContext) throw new Error("Browsers allow the microphone only over HTTPS, or on localhost.");
      const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch(() => {
        throw new Error("The microphone cannot be used. Check that there is one, and that this page may use it.");
      });
      const started = new MediaRecorder(stream);
      started.ondataavailable = ({ data }) => {
        const ending = data.type.includes("mp4") ? "m4a" : data.type.includes("ogg") ? "ogg" : "webm";
        if (data.size) onRecorded(new File([data], `voice-note.${ending}`));
        setRecorder(undefined);
      };
      started.start();
      setRecorder(started);
    },
  });
  useEffect(() => () => release(recorder), [recorder]);
  return recorder ? (
    <IconButton look="danger" icon="stop" label="Stop recording" onClick={() => recorder.stop()} />
  ) : (
    <IconButton icon="microphone" label="Record a voice note" busy={start.isPending} onClick={() => start.mutate()} />
  );
}
