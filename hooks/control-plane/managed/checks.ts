// The rules that the CRD states in CEL, and those that it cannot state.
import { stalled, type Verdict } from "../../../src/kube/conditions.ts";
import type { KubeObject } from "../../../src/kube/objects.ts";
import { checkAccountLabels } from "../../../src/kube/pod-checks.ts";
import type { Policy } from "../../../src/service/hook.ts";
import type { Spec } from "../schema.ts";
import { hasTLS } from "./endpoint.ts";
import { DATABASE_VARIABLE } from "./schema.ts";

const SERVICE_NAME = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;

export function ownerSecretName({ metadata }: KubeObject): string {
  return `${metadata.name}-owner`;
}

export function checkManaged(spec: Spec, parent: KubeObject): string | undefined {
  const { ingress, gateway } = spec.expose ?? {};
  const trust = spec.tls?.operatorAccess;
  const doubled = (spec.envFrom ?? []).findIndex((source) => source.configMapRef && source.secretRef);
  const rules: [broken: unknown, complaint: string][] = [
    [
      !SERVICE_NAME.test(parent.metadata.name),
      "metadata.name: names a Service, so it must begin with a letter, have no dot and fit 63 characters",
    ],
    [doubled >= 0, `spec.envFrom[${doubled}]: give configMapRef or secretRef, not both`],
    [
      spec.database && spec.extraEnv?.some(({ name }) => name === DATABASE_VARIABLE),
      `spec.database: extraEnv sets ${DATABASE_VARIABLE} too; give only one of them`,
    ],
    [trust && !hasTLS(spec), "spec.tls.operatorAccess: needs tls.secretNames"],
    [
      trust && !trust.caBundleRef && !trust.serverName,
      "spec.tls.operatorAccess: give caBundleRef or serverName",
    ],
    [ingress && gateway, "spec.expose: give ingress or gateway, not both"],
    [
      ingress?.tls?.wildcardSecretName && !ingress.wildcardHost,
      "spec.expose.ingress.tls.wildcardSecretName: needs wildcardHost",
    ],
    [
      spec.operatorAccess?.generatedTokenSecretName === ownerSecretName(parent),
      "spec.operatorAccess.generatedTokenSecretName: is the name of the owner's Secret",
    ],
  ];
  return rules.find(([broken]) => broken)?.[1] ?? checkAccountLabels(spec);
}

/** Metacontroller can grant whatever it holds, which is far more than a tenant should have. */
export function checkExtraRules({ rbac }: Spec, policy: Policy): Verdict | undefined {
  if (!rbac?.extraRules?.length || policy.allowExtraRules) return undefined;
  return stalled(
    "ExtraRulesNotAllowed",
    "This install does not allow spec.rbac.extraRules, so they are left out. " +
      "Remove them and bind a Role of your own, or ask the cluster's admin to set ALLOW_EXTRA_RULES.",
  );
}
