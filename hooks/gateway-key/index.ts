// CoderAIGatewayKey: a key for a standalone AI Gateway in a Secret, and if wanted the gateway itself.
import { serverKind } from "../../src/controller/server-kind.ts";
import { checkAllowed } from "./checks.ts";
import { GATEWAY, stopGateway } from "./gateway.ts";
import { gatewayKeys } from "./keys.ts";
import { reconciler } from "./reconciler.ts";
import { type Gateway, parseSpec, resource, secretRefOf, type Spec } from "./schema.ts";
import { keyStatus } from "./status.ts";

export const gatewayKey = serverKind<Spec, Gateway>({
  resource,
  external: gatewayKeys,
  server: GATEWAY,
  parseSpec,
  podSettings: (spec) => spec.gateway,
  keyOf: (_parent, spec) => ({ secretRef: secretRefOf(spec), url: undefined }),
  checkOffline: (_spec, plane) => checkAllowed(plane),
  reconciler,
  idleStatus: (input, ledger) => ({ status: keyStatus(input, ledger) }),
  finalize: stopGateway,
});
