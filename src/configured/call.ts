// What every step of one sync works from, and what it comes to.
import type { Access } from "../access/binding.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Ledger } from "../ledger/record.ts";
import type { Standing } from "../owner/reports.ts";
import type { CoderRoute } from "../owner/routes.ts";
import type { HookContext } from "../service/hook.ts";
import type { ConfiguredKind } from "./kind.ts";
import type { Memory } from "./status-fields.ts";

export interface Call<Spec, Remote> {
  kind: ConfiguredKind<Spec, Remote>;
  parent: KubeObject;
  context: HookContext;
  access: Access;
  /** The spec's control plane, if it may be called. */
  target: CoderRoute | undefined;
  /** As the request shows them. */
  ledger: Ledger;
  leftoverIDs: readonly (string | undefined)[];
  memory: Memory;
}

export interface Result<Remote> {
  ledger: Ledger;
  memory: Memory;
  standing: Standing;
  /** When there is something to do besides what `standing` waits for. */
  dueInMs?: (number | undefined)[];
  remote?: Remote;
}
