// The children of a control plane, worked out without a cluster or a Coder.
import type { Policy, Preview } from "../../../src/controller/hook.ts";
import type { KubeObject } from "../../../src/kube/objects.ts";
import { asGroups } from "../../../src/kube/protocol.ts";
import { checkExtraRules } from "../../../src/workload/workspace-rights.ts";
import { parseSpec } from "../spec.ts";
import { blankTokenSecret } from "../token-secret.ts";
import { renderBudget } from "./availability.ts";
import { renderDataClaim } from "./data-claim.ts";
import { renderPods } from "./deployment.ts";
import { renderExposure } from "./exposure.ts";
import { checkReplicas, checkScratchVolume } from "./pods.ts";
import { renderRights } from "./rights.ts";
import { renderRoute } from "./route.ts";
import { checkServerStartup } from "./startup.ts";
import { isOnVolume, wantedStorage } from "./storage.ts";

/** The children once Coder has its first user. */
export function preview(parent: KubeObject, neighbours: KubeObject[], policy: Policy): Preview {
  const { spec, fault: invalid } = parseSpec(parent);
  if (invalid) return { fault: invalid };
  if (spec.external) return { children: [blankTokenSecret(parent)] };
  const request = { parent, related: asGroups(neighbours), context: { policy } };
  const storage = wantedStorage(request, spec);
  const fault =
    checkExtraRules(spec.rbac, policy) ??
    checkServerStartup(request, spec) ??
    checkScratchVolume(storage) ??
    checkReplicas(spec, storage);
  if (fault) return { fault };
  return {
    children: [
      ...(spec.operatorAccess?.disabled ? [] : [blankTokenSecret(parent)]),
      ...renderRights(request, spec, policy),
      ...(storage.type === "claim" ? [renderDataClaim(parent, spec)] : []),
      renderPods(request, spec, { storage, onePod: isOnVolume(storage) }),
      ...renderBudget(request, spec),
      ...renderExposure(request, spec, { claimed: true }),
      ...renderRoute(parent, spec),
    ],
  };
}
