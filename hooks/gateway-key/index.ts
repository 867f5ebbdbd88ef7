// CoderAIGatewayKey: a key for a standalone AI Gateway in a Secret, and if wanted the gateway itself.
import { podSecretNames } from "../../src/access/pod-credentials.ts";
import { childNameRules } from "../../src/controller/child-names.ts";
import { dependentRelated, dependentRules, planeAmong } from "../../src/controller/control-plane-ref.ts";
import type { Policy, Preview } from "../../src/controller/hook.ts";
import type { Kind } from "../../src/controller/kind.ts";
import { isCurrentlyTrue } from "../../src/kube/conditions.ts";
import { CONFIG_MAPS, DEPLOYMENTS, SECRETS, SERVICE_ACCOUNTS, SERVICES } from "../../src/kube/kinds.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { asGroups, type RelatedRule } from "../../src/kube/protocol.ts";
import { configMapRules } from "../../src/workload/pod-inputs.ts";
import { serverNames } from "../../src/workload/server.ts";
import { checkSettings, identityOf, renderGateway } from "./gateway.ts";
import { gatewayKeys } from "./keys.ts";
import { blankSecret, checkAllowed, reconciler } from "./reconciler.ts";
import { parseSpec, resource } from "./schema.ts";
import { DATA_KEY, keyStatus } from "./status.ts";

function watches(parent: KubeObject): RelatedRule[] {
  const { secretName = "", gateway } = parseSpec(parent).spec ?? {};
  return [
    ...dependentRules(gatewayKeys, parent, [secretName, ...podSecretNames(gateway ?? {})]),
    ...configMapRules(parent, gateway),
    ...childNameRules(parent, gateway ? serverNames(identityOf(parent), gateway) : []),
  ];
}

function preview(parent: KubeObject, neighbours: KubeObject[], policy: Policy): Preview {
  const { spec, fault } = parseSpec(parent);
  if (fault) return { fault };
  const { gateway, secretName: name } = spec;
  const plane = planeAmong(neighbours, parent);
  const request = { parent, related: asGroups(neighbours) };
  const unfit = (plane && checkAllowed(plane)) ?? (gateway && checkSettings(request, gateway));
  if (unfit) return { fault: unfit };
  const key = { secretRef: { name, key: DATA_KEY }, checksum: "unknown", url: undefined };
  const workload = gateway ? renderGateway(request, gateway, key, { plane, policy }) : [];
  return { children: [blankSecret(parent, spec), ...workload] };
}

export const gatewayKey: Kind = {
  resource,
  children: [SECRETS, SERVICE_ACCOUNTS, SERVICES, DEPLOYMENTS],
  related: [...dependentRelated(resource), CONFIG_MAPS, SERVICE_ACCOUNTS, SERVICES, DEPLOYMENTS],
  watches,
  external: gatewayKeys,
  claim: () => ({}),
  reconciler,
  idleStatus: (input, ledger) => ({ status: keyStatus(input, ledger) }),
  // Deleting the object revokes the key, so nothing waits for the gateways that use it.
  finalizer: { hasPods: true },
  seemsAtRest: (parent) => isCurrentlyTrue(parent, "KeyReady"),
  preview,
};
