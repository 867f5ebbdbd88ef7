// Supplies what the demo's manifests expect of the world: a Coder at each URL, its token, and its organizations.
import { credential, externalPlane } from "../support/manifests.ts";

const inNamespaceOf = (object) => (other) => other.metadata.namespace === object.metadata.namespace;
const named = (kind, name) => (other) => other.kind === kind && other.metadata.name === name;

function missingPlanes(manifests) {
  const planes = [];
  for (const object of manifests) {
    const name = object.spec?.controlPlaneRef?.name;
    if (
      !name ||
      [...manifests, ...planes].filter(inNamespaceOf(object)).some(named("CoderControlPlane", name))
    )
      continue;
    const { namespace } = object.metadata;
    const spec = { mcpServers: { organizations: ["coder"] } };
    planes.push(externalPlane({ name, namespace, url: "https://coder.example.com", token: "", spec })[1]);
  }
  return planes;
}

/** A Secret that was given keeps its labels, so that its consent is still checked. */
function tokenSecret(plane, token, manifests) {
  const { url, tokenSecretRef: ref } = plane.spec.external;
  const stringData = { [ref.key || "token"]: token };
  const given = manifests.filter(inNamespaceOf(plane)).find(named("Secret", ref.name));
  return given
    ? { ...given, stringData }
    : credential(ref.name, stringData, new URL(url).origin, plane.metadata.namespace);
}

function coderOf(stage, { metadata, spec }) {
  if (spec?.external) return stage.coderAt(spec.external.url);
  const url = `http://${metadata.name}.${metadata.namespace}.svc.cluster.local:${spec?.service?.port ?? 80}`;
  return stage.coderAt(url, { firstUser: false });
}

/** The manifests, followed by what was missing. */
export function withProps(stage, given, say) {
  const added = missingPlanes(given);
  for (const { metadata } of added)
    say(`The files have no control plane ${metadata.name}, so the demo adds one.`);
  const manifests = [...given, ...added];
  const tokens = [];
  for (const plane of manifests.filter(({ kind }) => kind === "CoderControlPlane")) {
    const coder = coderOf(stage, plane);
    if (!plane.spec?.external) continue;
    tokens.push(tokenSecret(plane, coder.token, manifests));
    const dependents = manifests.filter(({ spec }) => spec?.controlPlaneRef?.name === plane.metadata.name);
    for (const name of new Set(dependents.map(({ spec }) => spec.organizationName ?? spec.organization))) {
      const known = coder.person.call("GET", "/organizations").map((organization) => organization.name);
      // A name that Coder would refuse is left for the object's condition to explain.
      if (
        /^[a-z0-9]+(-[a-z0-9]+)*$/i.test(name ?? "") &&
        name.length <= 32 &&
        ![...known, "default"].includes(name.toLowerCase())
      )
        coder.person.createOrganization(name);
    }
  }
  return [...manifests, ...tokens];
}
