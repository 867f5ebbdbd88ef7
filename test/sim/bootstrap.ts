// Proxies with `bootstrap`, which reach Coder with a credential of their own in place of a control plane's.
import { secretValue } from "../stand-in/index.ts";
import { patch, remove } from "./actions.ts";
import { pickFrom } from "./people.ts";
import { planeOf, sourceOf, storeToken, urlOf, URLS } from "./planes.ts";
import { describe, isDeleting } from "./records.ts";

function storeLogin(sim, namespace, name, url) {
  storeToken(sim, namespace, name, url);
  const annotations = { "coder.com/allow-imports": "true" };
  sim.store.patch("Secret", namespace, `${name}-token`, { metadata: { annotations } });
}

/** Stores a new credential for `url`, and returns the part of a spec that names it. */
export function bootstrapAt(sim, { namespace, name }, url) {
  const login = `${name}-login-${sim.random.int(1, 2)}`;
  storeLogin(sim, namespace, login, url);
  return { coderURL: url, credentialsSecretRef: { name: `${login}-token` } };
}

const proxies = (sim) => sim.store.list("CoderWorkspaceProxy");

/** `spoil` breaks the credential of one proxy, which stays broken until it is mended. */
const breakLogin = (spoil) => (sim) => {
  const proxy = pickFrom(
    sim,
    proxies(sim).filter(({ spec }) => spec.bootstrap),
  );
  const login = proxy && planeOf(sim, proxy);
  const source = login && sourceOf(sim, login);
  const done = source && spoil(sim, source, login);
  if (!done) return undefined;
  const { namespace, name } = login.metadata;
  const mend = () => {
    const home = sim.store.get("Namespace", undefined, namespace);
    if (home && !isDeleting(home)) storeLogin(sim, namespace, name, urlOf(login));
  };
  sim.breakages.push({ what: describe(source), mend });
  return done;
};

export const ON_BOOTSTRAP = {
  "change how a proxy reaches Coder": [
    30,
    (sim) => {
      const { random } = sim;
      const proxy = pickFrom(sim, proxies(sim));
      if (!proxy || isDeleting(proxy)) return undefined;
      const url = random.pick(URLS);
      if (proxy.spec.bootstrap && random.chance(0.25))
        return patch(sim, proxy, { spec: { bootstrap: null, controlPlaneRef: { name: "main" } } });
      // Without a new credential, the old one must not go to the new URL.
      const keepsLogin = proxy.spec.bootstrap && random.chance(0.3);
      const bootstrap = keepsLogin ? { coderURL: url } : bootstrapAt(sim, proxy.metadata, url);
      return patch(sim, proxy, { spec: { bootstrap, controlPlaneRef: null } });
    },
  ],
  "withdraw a bootstrap credential": [
    12,
    breakLogin((sim, source) =>
      sim.random.chance(0.4) ? remove(sim, source) : patch(sim, source, { metadata: { labels: null } }),
    ),
  ],
  "revoke a bootstrap token": [
    6,
    breakLogin((sim, source, login) => {
      const coder = sim.coders.get(urlOf(login));
      const value = secretValue(source, "token");
      if (!coder.tokens.some(({ secret }) => secret === value)) return undefined;
      coder.person.revokeToken(value);
      return describe(source);
    }),
  ],
};
