import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api } from "../api/client";
import { refresh } from "../api/queries";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";

export function RevokeKey({ id, name, effect }: { id: string; name: string; effect: string }) {
  const [isAsking, setIsAsking] = useState(false);
  const revoke = useMutation({
    mutationFn: () => api.DELETE("/api/v1/keys/{id}", { params: { path: { id } } }),
    onSettled: () => refresh("access-keys"),
  });
  return (
    <>
      <Button look="quiet" aria-label={`Revoke ${name}`} onClick={() => setIsAsking(true)}>
        Revoke
      </Button>
      {isAsking && (
        <Confirm
          title={`Revoke “${name}”?`}
          description={effect}
          action="Revoke"
          onConfirm={() => revoke.mutate()}
          onClose={() => setIsAsking(false)}
        />
      )}
    </>
  );
}
