// External control planes: how a run makes them, and what is really wrong with one.
import { secretValue } from "../stand-in/index.ts";
import { coderObject, credential } from "../support/manifests.ts";
import { applyManagedPlane, MANAGED_URL, managedTroubles } from "./kinds/operator-token.ts";
import { describe, live } from "./records.ts";
import { PLATFORM, REVOCATION_LIMIT, someAdmissions } from "./tenancy.ts";

/** Two Coders. The first also answers under a second name. */
export const URLS = ["https://a.test", "https://b.test", "https://alias.test"];

const PLANE = "CoderControlPlane";
const SPEC = {
  allowImports: true,
  aiGateway: { allowKeys: true },
  mcpServers: { organizations: ["default", "coder", "red", "blue"] },
};

/** Gives the control plane of that name a new token, which may go to `url` alone. */
export function storeToken(sim, namespace, name, url) {
  const token = sim.coders.get(url).person.issueToken();
  sim.secrecy.entrust(token, `the token of ${namespace}/${name}`, namespace, [url]);
  const secret = credential(`${name}-token`, { token }, url, namespace);
  sim.store.apply(secret);
  sim.store.patch("Secret", namespace, secret.metadata.name, secret);
}

export function applyPlane(sim, namespace, name, url) {
  if (url === MANAGED_URL) return applyManagedPlane(sim, SPEC);
  storeToken(sim, namespace, name, url);
  const external = { url, tokenSecretRef: { name: `${name}-token` } };
  const shared = sim.theme === "tenants" && {
    tenants: someAdmissions(sim),
    tenantRevocationLimit: REVOCATION_LIMIT,
  };
  return sim.store.apply(coderObject(PLANE, name, { external, ...SPEC, ...shared }, { namespace }));
}

export function renewToken(sim, plane) {
  const now = live(sim, plane);
  if (now) storeToken(sim, now.metadata.namespace, now.metadata.name, urlOf(now));
  return now && describe(now);
}

export function urlOf(plane) {
  return plane.spec.external?.url ?? MANAGED_URL;
}

export function tokenIn(coder, value) {
  return coder.tokens.find(({ secret }) => secret === value);
}

export function sourceOf(sim, { metadata: { namespace, name } }) {
  return sim.store.get("Secret", namespace, `${name}-token`);
}

/** The reasons that a control plane could truthfully give for not being ready. */
export function troublesOf(sim, plane) {
  if (!plane.spec.external) return managedTroubles(sim, plane);
  const url = urlOf(plane);
  const source = sourceOf(sim, plane);
  const token = source && tokenIn(sim.coders.get(url), secretValue(source, "token"));
  const facts = {
    CoderUnavailable: sim.down.has(url),
    CredentialSecretNotFound: !source,
    CredentialNotOptedIn: source && !source.metadata.labels?.["coder.com/credential"],
    CredentialDestinationNotAllowed:
      source && source.metadata.annotations["coder.com/credential-destinations"] !== url,
    TokenRefused: source && !token,
    InsufficientRights: token?.user.siteRoles.length === 0,
  };
  return Object.keys(facts).filter((reason) => facts[reason]);
}

/** A `bootstrap` credential has the troubles of an external control plane, so it is described as one. */
export function loginAsPlane(namespace, secretName, url) {
  return { metadata: { namespace, name: secretName.replace(/-token$/, "") }, spec: { external: { url } } };
}

export function planeOf(sim, { metadata, spec }) {
  const { bootstrap } = spec;
  if (bootstrap)
    return loginAsPlane(metadata.namespace, bootstrap.credentialsSecretRef.name, bootstrap.coderURL);
  return sim.store.get(
    PLANE,
    spec.controlPlaneRef.namespace ?? metadata.namespace,
    spec.controlPlaneRef.name,
  );
}

/** The Coder that an object's spec leads to. */
export function targetOf(sim, object) {
  const plane = planeOf(sim, object);
  return plane && sim.coders.get(urlOf(plane));
}

export function organizationIn(coder, name = "default") {
  return name === "default" ? coder.organization : coder.organizations.find((each) => each.name === name);
}

/** The reference of a new object in this namespace. */
export function refIn(sim, namespace) {
  return { name: "main", ...(sim.theme === "tenants" && namespace !== PLATFORM && { namespace: PLATFORM }) };
}
