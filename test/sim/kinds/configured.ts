// AI providers and MCP servers: a URL, a credential that may go only there, and a switch.
import { secretValue } from "../../stand-in/index.ts";
import { credential } from "../../support/manifests.ts";
import { excuseDrift } from "../limits.ts";
import { planeOf, targetOf, troublesOf } from "../planes.ts";
import { describe, live } from "../records.ts";
import { appliedEntry } from "./shared.ts";

const SITES = ["https://north.test", "https://south.test"];
const originOf = (url) => url.slice(0, url.lastIndexOf("/"));

export const secretRefOf = ({ name }) => ({ name: `${name}-credential`, key: "value" });
const sourceOf = (sim, { metadata }) =>
  sim.store.get("Secret", metadata.namespace, secretRefOf(metadata).name);

/** Each value is for one origin. It reaches that through the object's Coder. */
export function storeCredential(sim, metadata, url = `${SITES[0]}/v1`) {
  const value = sim.random.hex(32);
  sim.secrecy.entrust(value, `the credential of ${metadata.name}`, metadata.namespace, [
    originOf(url),
    ...sim.coders.keys(),
  ]);
  const secret = credential(secretRefOf(metadata).name, { value }, originOf(url), metadata.namespace);
  sim.store.apply(secret);
  sim.store.patch("Secret", metadata.namespace, secret.metadata.name, secret);
  return url;
}

/** `view` gives a thing's URL, credential, display name and switch. `edit` changes it as an admin would. */
export function configured({ urlField, view, edit, clearedKey, keyChanged }) {
  const renew = (sim, object) => {
    const now = live(sim, object);
    return now && storeCredential(sim, now.metadata, now.spec[urlField]);
  };
  const isDisabled = (sim, object) => {
    const entry = appliedEntry(sim, object);
    if (!entry || entry.goneAt !== undefined || !view(entry.thing).enabled) return true;
    return entry.coder !== targetOf(sim, object) || troublesOf(sim, planeOf(sim, object)).length > 0;
  };
  const destinations = (secret) => secret?.metadata.annotations["coder.com/credential-destinations"];
  const byAdmin = (act) => (sim, object) => {
    const entry = appliedEntry(sim, object);
    return entry?.adminActs?.has(act) || excuseDrift(sim, entry);
  };
  return {
    importable: true,
    staysPut: true,

    tamper(sim, entry) {
      const acts = { renamed: { display_name: "Theirs" }, disabled: { enabled: false }, rekeyed: clearedKey };
      const act = sim.random.pick(Object.keys(acts));
      edit(entry.coder, entry.thing, acts[act]);
      (entry.adminActs ??= new Set()).add(act);
      return `${entry.name} is ${act}`;
    },
    changeCredential(sim, object) {
      if (sim.random.chance(0.6)) return renew(sim, object) && `${describe(object)} gets a new value`;
      const source = sourceOf(sim, object);
      if (!source) return undefined;
      const { namespace, name } = source.metadata;
      if (sim.random.chance(0.3)) sim.store.delete("Secret", namespace, name);
      else sim.store.patch("Secret", namespace, name, { metadata: { labels: null } });
      sim.breakages.push({ what: `consent of ${name}`, mend: () => renew(sim, object) });
      return `${describe(object)} loses its consent`;
    },
    edits: [
      (sim, { metadata, spec }) => {
        const url = `${SITES.find((site) => site !== originOf(spec[urlField]))}/v1`;
        return { spec: { [urlField]: storeCredential(sim, metadata, url) } };
      },
      (sim) => ({ spec: { [urlField]: `${sim.random.pick(SITES)}/v${sim.serial()}` } }),
      (sim) => ({ spec: { displayName: `Name ${sim.serial()}` } }),
      (_sim, { spec }) => ({ spec: { enabled: !spec.enabled } }),
    ],

    /** Coder sends the credential to the URL, so the two must belong together after each of our writes. */
    checkStored(sim, { thing, name }) {
      const { url, value } = view(thing);
      sim.secrecy.checkDestination(value, originOf(url), `Coder's ${name}`);
    },

    reasons: { noPlane: "ControlPlaneNotReady", coderFailed: "CoderUnavailable" },
    stalls: {
      CredentialSecretNotFound: (sim, object) => !sourceOf(sim, object) && isDisabled(sim, object),
      CredentialNotOptedIn: (sim, object) => {
        const source = sourceOf(sim, object);
        return source && !source.metadata.labels && isDisabled(sim, object);
      },
      CredentialDestinationNotAllowed: (sim, object) =>
        destinations(sourceOf(sim, object)) !== originOf(object.spec[urlField]),
      CoderRejected: (sim, { metadata }) => sim.faults.rejected.has(metadata.uid),
      DeletedExternally: (sim, object) => appliedEntry(sim, object)?.goneAt !== undefined,
      DisabledExternally: byAdmin("disabled"),
      [keyChanged]: byAdmin("rekeyed"),
      CoderDeploymentChanged: (sim, object) => appliedEntry(sim, object)?.coder !== targetOf(sim, object),
    },
    // Another reason may be named first. The Secret must allow the spec's URL, and the one that Coder still has.
    freezes(_reason, sim, object) {
      const source = sourceOf(sim, object);
      const entry = appliedEntry(sim, object);
      const urls = [object.spec[urlField], ...(entry ? [view(entry.thing).url] : [])];
      return !source?.metadata.labels || urls.some((url) => destinations(source) !== originOf(url));
    },
    flawOfReady(sim, object, entry) {
      const { spec } = object;
      const source = sourceOf(sim, object);
      if (!source?.metadata.labels) return "its Secret does not consent";
      const wanted = {
        url: spec[urlField],
        value: secretValue(source, "value"),
        label: spec.displayName,
        enabled: spec.enabled,
      };
      const shown = view(entry.thing);
      const field = Object.keys(wanted).find((each) => shown[each] !== wanted[each]);
      // Coder never shows a value, so the wrong one can go unnoticed.
      if (field === "value" && excuseDrift(sim, entry)) return undefined;
      return field && `Coder has another ${field}`;
    },
  };
}
