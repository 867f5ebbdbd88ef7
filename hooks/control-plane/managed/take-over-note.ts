import type { KubeObject } from "../../../src/kube/objects.ts";
import { parseSpec } from "../spec.ts";
import { BUILT_IN, databaseAddress } from "./database.ts";

/** A take-over restarts every pod once, which a Coder on its built-in database does not survive. */
export function takeOverNote(parent: KubeObject): string | undefined {
  const { spec } = parseSpec(parent);
  const synced = (parent.status as { claimed?: unknown } | undefined)?.claimed !== undefined;
  if (!spec || spec.external || synced) return undefined;
  if (databaseAddress({ parent, related: {} }, { ...spec, envFrom: [] }) !== BUILT_IN) return undefined;
  const unless = spec.envFrom?.length ? "unless envFrom sets CODER_PG_CONNECTION_URL, " : "";
  return (
    `${unless}THE TAKE-OVER ERASES THIS CODER'S USERS, TEMPLATES AND WORKSPACES. Its built-in database lives in its pod, ` +
    "which restarts. It also loses any Ingress, route or public Service. Copy the data to PostgreSQL and set spec.database first."
  );
}
