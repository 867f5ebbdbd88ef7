// Pods can mount only what is in their own namespace, so a tenant gets a copy of the CA that its Coder needs.
import { tokenOfPlane } from "../access/binding.ts";
import type { ControlPlane } from "../access/control-plane.ts";
import { CA_KEY } from "../access/stored-ca.ts";
import { DEPLOYMENTS, SECRETS } from "../kube/kinds.ts";
import { fitName, shortHash, standardLabels } from "../kube/names.ts";
import { type KubeObject, type Manifest, secretText } from "../kube/objects.ts";
import { findSecret, objectsOf } from "../kube/protocol.ts";
import { restate } from "../kube/restate.ts";
import type { Deployment } from "../workload/deployment.ts";
import { childIdentity, secretManifest } from "../workload/render.ts";
import type { Input } from "./kind.ts";

/** Each control plane has its own copy, since pods keep the old one's during a move. */
function copyName({ kind, metadata }: KubeObject, plane: ControlPlane): string {
  return fitName(metadata.name, { suffix: `-ca-${shortHash(`${kind}/${plane.metadata.name}`)}`, limit: 253 });
}

/** The control plane's `status.caBundle`, but naming the tenant's copy. */
export function tenantCABundle(parent: KubeObject, plane: ControlPlane) {
  const checksum = plane.status?.caBundle?.checksum;
  return checksum ? { kind: "Secret", name: copyName(parent, plane), key: CA_KEY, checksum } : undefined;
}

/** The children, with a copy of each CA that the wanted or the running pods mount. */
export function withTenantCA({ parent, children, access }: Input, wanted: Manifest[]): Manifest[] {
  if (access.tenant === undefined) return wanted;
  const deployments = [
    ...(wanted.filter(({ kind }) => kind === DEPLOYMENTS.kind) as unknown as Deployment[]),
    ...objectsOf(children, DEPLOYMENTS),
  ];
  const mounted = new Set(
    deployments
      .flatMap(({ spec }) => spec?.template?.spec?.volumes ?? [])
      .map(({ secret }) => secret?.secretName),
  );
  const copies = access.offered.flatMap((plane) => {
    const name = copyName(parent, plane);
    const pem = tokenOfPlane(access, plane.metadata.uid)?.caBundle;
    if (!pem || !mounted.has(name)) return [];
    const copy = secretManifest(
      childIdentity(parent, name, standardLabels("coder-ca", parent.metadata.name)),
    );
    const isCurrent = secretText(findSecret(children, parent, name), CA_KEY) === pem;
    return isCurrent ? copy : { ...copy, stringData: { [CA_KEY]: pem } };
  });
  // While the control plane or its token is out of sight, a pod that restarts still needs its copy.
  const isNamed = (name: string) =>
    [...wanted, ...copies].some((each) => each.kind === "Secret" && each.metadata.name === name);
  const kept = objectsOf(children, SECRETS).filter(
    ({ metadata }) => mounted.has(metadata.name) && !isNamed(metadata.name),
  );
  return [...wanted, ...copies, ...kept.map(restate)];
}
