// Ends what a live tenant has in Coder, once its control plane no longer admits it. CoderCleanup sets the time limit.
import type { Result } from "../kube/conditions.ts";
import type { SyncResponse } from "../kube/protocol.ts";
import { byControlPlane } from "./connections.ts";
import type { Input, Kind } from "./kind.ts";
import { idleResponse } from "./response.ts";
import { runLedger } from "./run-ledger.ts";

const LOOK_AGAIN_MS = 10_000;

/** As in a deletion, the pods are stopped and finish their work first. `Retain` counts for nothing. */
export async function revoke(kind: Kind, input: Input, refusal: Result): Promise<SyncResponse> {
  const given = await kind.finalizer?.resolve?.(input);
  const ownership = { ...given, connectionFor: byControlPlane(input, undefined) };
  const mode = { type: "finalize", skipsDrain: () => !given?.consumers } as const;
  const { ledger, requeueAfterMs } = await runLedger(kind, input, mode, ownership);
  const note = ledger.records.length > 0 ? ` Its ${kind.external?.noun} is not yet revoked.` : "";
  return idleResponse(
    kind,
    input,
    ledger,
    { ...refusal, message: refusal.message + note },
    { children: given?.children, requeueAfterMs: [requeueAfterMs, LOOK_AGAIN_MS] },
  );
}
