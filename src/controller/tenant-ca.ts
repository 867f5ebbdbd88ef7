// Pods can mount only what is in their own namespace, so a tenant gets a copy of the CA that its Coder needs.
import { type Access, tokenOfPlane } from "../access/binding.ts";
import type { ControlPlane } from "../access/control-plane.ts";
import { CA_KEY } from "../access/stored-ca.ts";
import { DEPLOYMENTS, SECRETS } from "../kube/kinds.ts";
import { fitName, shortHash, standardLabels } from "../kube/names.ts";
import { type Manifest, secretText } from "../kube/objects.ts";
import { findSecret, objectsOf, type SyncRequest } from "../kube/protocol.ts";
import { restate } from "../kube/restate.ts";
import type { Deployment } from "../workload/deployment.ts";
import { childIdentity, secretManifest } from "../workload/render.ts";
import type { Input } from "./kind.ts";

/** Metacontroller cannot write a much larger Secret, so a bundle above this size is copied in two halves. */
const MAX_COPY_BYTES = 200_000;

function partsOf(pem: string): string[] {
  const middle = pem.length > MAX_COPY_BYTES ? pem.indexOf("-----BEGIN", pem.length / 2) : -1;
  return middle < 0 ? [pem] : [pem.slice(0, middle), pem.slice(middle)];
}

/** Each control plane has its own copies, since pods keep the old one's during a move. */
function copiesOf({ parent, children }: SyncRequest, access: Access, { metadata }: ControlPlane) {
  const token = tokenOfPlane(access, metadata.uid);
  const parts = token && partsOf(token.caBundle ?? "");
  return ["ca", "ca2"].flatMap((part, index) => {
    const suffix = `-${part}-${shortHash(`${parent.kind}/${metadata.name}`)}`;
    const name = fitName(parent.metadata.name, { suffix, limit: 253 });
    const stored = secretText(findSecret(children, parent, name), CA_KEY);
    // While the token is out of sight, the pods keep what they have.
    const pem = parts ? parts[index] : stored;
    return pem ? [{ name, pem, isStored: pem === stored }] : [];
  });
}

/**
 * The control plane's status fields that give pods their CAs, but naming the tenant's copies. A running pod never sees
 * its copy change, and the control plane's own checksum may be of another certificate, so each copy has its own.
 */
export function tenantTrust(request: SyncRequest, access: Access, plane: ControlPlane) {
  const [first, ...others] = copiesOf(request, access, plane).map(({ name, pem }) => ({
    name,
    key: CA_KEY,
    checksum: shortHash(pem),
  }));
  return { caBundle: first && { kind: "Secret", ...first }, companyCAs: others };
}

/** The children, with a copy of each CA that the wanted or the running pods mount. */
export function withTenantCA(input: Input, wanted: Manifest[]): Manifest[] {
  const { parent, children, access } = input;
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
  const copies = access.offered
    .flatMap((plane) => copiesOf(input, access, plane))
    .filter(({ name }) => mounted.has(name))
    .map(({ name, pem, isStored }) => {
      const labels = standardLabels("coder-ca", parent.metadata.name);
      const copy = secretManifest(childIdentity(parent, name, labels));
      return isStored ? copy : { ...copy, stringData: { [CA_KEY]: pem } };
    });
  // A pod that restarts needs its copy even if the control plane is out of sight, or has dropped that CA.
  const isNamed = (name: string) =>
    [...wanted, ...copies].some((each) => each.kind === "Secret" && each.metadata.name === name);
  const kept = objectsOf(children, SECRETS).filter(
    ({ metadata }) => mounted.has(metadata.name) && !isNamed(metadata.name),
  );
  return [...wanted, ...copies, ...kept.map(restate)];
}
