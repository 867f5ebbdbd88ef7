// Reads and checks a control plane's spec and status.
import { BAD_URL, originOf } from "../../src/access/origins.ts";
import { standardLabels } from "../../src/kube/names.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { specParser, statusParser } from "../../src/kube/parse.ts";
import { checkAccountLabels } from "../../src/workload/pod-checks.ts";
import { childIdentity, type ChildIdentity } from "../../src/workload/render.ts";
import { hasTLS } from "../../src/workload/tls.ts";
import { checkWorkloadSettings } from "./managed/pod-settings.ts";
import { type External, Spec, Status } from "./schema.ts";

const SERVICE_NAME = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;

export function ownerSecretName({ metadata }: KubeObject): string {
  return `${metadata.name}-owner`;
}

/** The rules that the CRD states in CEL, and those that it cannot state. */
function checkManaged(spec: Spec, parent: KubeObject): string | undefined {
  const { ingress, gateway } = spec.expose ?? {};
  const trust = spec.tls?.operatorAccess;
  const doubled = (spec.envFrom ?? []).findIndex((source) => source.configMapRef && source.secretRef);
  const rules: [broken: unknown, complaint: string][] = [
    [
      !SERVICE_NAME.test(parent.metadata.name),
      "metadata.name: names a Service, so it must begin with a letter, have no dot and fit 63 characters",
    ],
    [doubled >= 0, `spec.envFrom[${doubled}]: give configMapRef or secretRef, not both`],
    [trust && !hasTLS(spec), "spec.tls.operatorAccess: needs tls.secretNames"],
    [
      trust && !trust.caBundleRef && !trust.serverName,
      "spec.tls.operatorAccess: give caBundleRef or serverName",
    ],
    [ingress && gateway, "spec.expose: give ingress or gateway, not both"],
    [
      spec.operatorAccess?.generatedTokenSecretName === ownerSecretName(parent),
      "spec.operatorAccess.generatedTokenSecretName: is the name of the owner's Secret",
    ],
  ];
  return rules.find(([broken]) => broken)?.[1] ?? checkAccountLabels(spec) ?? checkWorkloadSettings(spec);
}

function checkExternal({ url }: External): string | undefined {
  if (!originOf(url)) return `spec.external.url: ${BAD_URL}`;
  return /[?#]/.test(url) ? "spec.external.url: must not have a query or a fragment" : undefined;
}

export const parseSpec = specParser(Spec, (spec, parent) =>
  spec.external ? checkExternal(spec.external) : checkManaged(spec, parent),
);
export const parseStatus = statusParser(Status);

export function labelsOf({ metadata }: KubeObject): Record<string, string> {
  return standardLabels("coder-control-plane", metadata.name);
}

/** For a control plane that is paused or being deleted. Its dependents may then use its token only to clean up. */
export function statusWithoutAccess(parent: KubeObject): Status {
  return { ...parseStatus(parent), operatorAccessReady: undefined };
}

export function identityOf(parent: KubeObject, name = parent.metadata.name): ChildIdentity {
  return childIdentity(parent, name, labelsOf(parent));
}
