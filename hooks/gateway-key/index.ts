// CoderAIGatewayKey: a key for a standalone AI Gateway in a Secret, and if wanted the gateway itself.
import { podSecretNames } from "../../src/access/pod-credentials.ts";
import { childNameRules } from "../../src/controller/child-names.ts";
import { dependentRelated, dependentRules, planeAmong } from "../../src/controller/control-plane-ref.ts";
import type { Policy, Preview } from "../../src/controller/hook.ts";
import type { Finalization, Input, Kind } from "../../src/controller/kind.ts";
import { isCurrentlyTrue } from "../../src/kube/conditions.ts";
import { CONFIG_MAPS, DEPLOYMENTS, SECRETS, SERVICE_ACCOUNTS, SERVICES } from "../../src/kube/kinds.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { allObjects, asGroups, type RelatedRule } from "../../src/kube/protocol.ts";
import { restate } from "../../src/kube/restate.ts";
import { podConsumers } from "../../src/workload/key-pods.ts";
import { configMapRules } from "../../src/workload/pod-inputs.ts";
import { serverNames } from "../../src/workload/server.ts";
import { checkSettings, identityOf, podsOf, renderGateway, STOP_SECONDS } from "./gateway.ts";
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

/**
 * Deleting the object revokes the key at once, since that may be to stop a leak. When a tenant loses its admission, its
 * own gateway is stopped first, and finishes its open requests.
 */
function stopGateway(input: Input): Finalization {
  const { parent, children } = input;
  if (isDeleting(parent) || !parseSpec(parent).spec?.gateway) return {};
  const pods = podsOf(input);
  return {
    consumers: podConsumers(pods, STOP_SECONDS),
    children: allObjects(children)
      .filter((child) => child !== pods.deployment)
      .map(restate),
  };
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
  finalizer: { hasPods: true, resolve: stopGateway },
  seemsAtRest: (parent) => isCurrentlyTrue(parent, "KeyReady"),
  preview,
};
