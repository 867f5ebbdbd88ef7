import { isDeepStrictEqual } from "node:util";
import { activeVersionOf, createTemplate, pushVersion, valuesOf } from "../../fake-coder/template-people.ts";
import { secretValue } from "../../stand-in/index.ts";
import { credential } from "../../support/manifests.ts";
import { NAMES } from "../people.ts";
import { organizationIn, targetOf } from "../planes.ts";
import { describe, live, recordsOf } from "../records.ts";
import { appliedEntry, markIn } from "./shared.ts";

const BROKEN = 'output "x" { value = undeclared.x }';
const SIZE = { name: "size", value: "big" };

const sourceWith = (line) => ({
  files: {
    "main.tf": `variable "size" { default = "small" }\nvariable "key" {\ntype = string\ndefault = "none"\nsensitive = true\n}\n${line}\n`,
  },
});
const keyRefOf = ({ name }) => ({ name: `${name}-credential`, key: "value" });
const secretOf = (sim, { metadata }) => sim.store.get("Secret", metadata.namespace, keyRefOf(metadata).name);
const usesSecret = ({ spec }) => spec.variables?.some(({ secretKeyRef }) => secretKeyRef);
const variablesWithKey = (metadata) => [SIZE, { name: "key", secretKeyRef: keyRefOf(metadata) }];

/** The value may go to any Coder, since the object can move. */
function storeKey(sim, metadata) {
  const value = sim.random.hex(32);
  const origins = [...sim.coders.keys()];
  sim.secrecy.entrust(value, `the variable of ${metadata.name}`, metadata.namespace, origins);
  const secret = credential(keyRefOf(metadata).name, { value }, origins.join(), metadata.namespace);
  sim.store.apply(secret);
  return sim.store.patch("Secret", metadata.namespace, secret.metadata.name, secret);
}

const specIn = (organizationName, name) => (sim, metadata) => {
  storeKey(sim, metadata);
  return {
    organizationName,
    name,
    displayName: "Template",
    source: sourceWith("# first"),
    variables: variablesWithKey(metadata),
    deletionPolicy: "Delete",
  };
};

function versionsOf(sim, object) {
  const { coder, thing } = appliedEntry(sim, object) ?? {};
  return coder?.templateVersions.filter(({ template_id }) => template_id === thing.id) ?? [];
}

/** Another template has the name, in the organization that the object's own is in or is to be in. */
function nameIsTaken(sim, object) {
  const coder = targetOf(sim, object);
  const records = recordsOf(object);
  const own = records.findLast(({ state }) => state === "intended" || state === "applied");
  const places = [own?.organizationID, organizationIn(coder, object.spec.organizationName)?.id];
  return coder.templates.some(
    ({ id, name, organization_id }) =>
      name === object.spec.name && places.includes(organization_id) && id !== own?.id,
  );
}

function flawOfReady(sim, object, { coder, thing }, applied) {
  const { spec } = object;
  if (thing.name !== spec.name) return "its template has another name";
  if (applied.organizationName !== spec.organizationName) return "its template is in another organization";
  if (thing.settings.display_name !== spec.displayName) return "its template has another display name";
  if (usesSecret(object) && !secretOf(sim, object)?.metadata.labels) return "its Secret does not consent";
  const active = activeVersionOf(coder, thing);
  if (spec.activeVersion)
    return active.name === spec.activeVersion ? undefined : "its pinned version is not active";
  if (String(active.files["main.tf"]) !== spec.source.files["main.tf"])
    return "its active version has another source";
  const wanted = {
    size: spec.variables?.length ? "big" : "small",
    key: usesSecret(object) ? secretValue(secretOf(sim, object), "value") : "none",
  };
  return isDeepStrictEqual(valuesOf(active), wanted) ? undefined : "its active version has other variables";
}

export const template = {
  kind: "CoderTemplate",
  prefix: "t",
  importable: true,
  /** Under `Retain`, one that another has replaced stays in Coder too. */
  retainsReplaced: true,

  thing: "template",
  things: (coder) => coder.templates,
  nameOf: ({ name }) => name,
  organizationOf: (thing) => thing.organization_id,
  markOf: ({ settings }) => markIn(settings.display_name),
  fits: (coder, { name, organization_id }, { spec }) =>
    name === spec.name && organization_id === organizationIn(coder, spec.organizationName)?.id,

  remove: (coder, { id }) => coder.person.call("DELETE", `/templates/${id}`),
  imitate: (coder, { name, organization_id }, mark = name) =>
    createTemplate(coder, name, { organization: organization_id, display_name: mark }),
  squat: (coder, { metadata, spec }) =>
    createTemplate(coder, spec.name, {
      organization: spec.organizationName,
      display_name: `coder-k8s:${metadata.uid}`,
    }),
  tamper(sim, { coder, thing, name }) {
    if (sim.random.chance(0.6))
      return `${name} gets version ${pushVersion(coder, thing, `theirs-${sim.serial()}`).name}`;
    coder.person.call("PATCH", `/templates/${thing.id}`, { display_name: "Theirs" });
    return `${name} gets another display name`;
  },

  spec: (sim, metadata) => specIn(sim.random.pick(["default", "red"]), sim.random.pick(NAMES))(sim, metadata),
  variants: { template: specIn("default", "x") },
  edits: [
    (sim) => ({ spec: { source: sourceWith(`# edit ${sim.serial()}`) } }),
    ({ random }) => ({ spec: { source: sourceWith(random.pick(["# first", BROKEN])) } }),
    ({ random }, { metadata }) => ({
      spec: { variables: random.pick([null, [SIZE], variablesWithKey(metadata)]) },
    }),
    (sim, object) => ({
      spec: { activeVersion: sim.random.pick(["", ...versionsOf(sim, object).map(({ name }) => name)]) },
    }),
    ({ random }) => ({ spec: { name: random.pick(NAMES) } }),
    ({ random }) => ({ spec: { organizationName: random.pick(["default", "red", "blue"]) } }),
    ({ random }) => ({ spec: random.pick([{ displayName: "Other" }, { deletionPolicy: "Retain" }]) }),
  ],
  changeCredential(sim, object) {
    const renew = () => live(sim, object) && storeKey(sim, object.metadata);
    if (sim.random.chance(0.6)) return renew() && `${describe(object)} gets a new value`;
    const { namespace, name } = secretOf(sim, object)?.metadata ?? {};
    if (!name) return undefined;
    sim.store.patch("Secret", namespace, name, { metadata: { labels: null } });
    sim.breakages.push({ what: `consent of ${name}`, mend: renew });
    return `${describe(object)} loses its consent`;
  },

  /** Whatever we make active has been imported. A person's own choice is not ours to judge. */
  checkStored(sim, { coder, thing, name }) {
    if (activeVersionOf(coder, thing).failure)
      sim.violate("cut off", `${name} serves a version whose import failed`);
  },

  reasons: { noPlane: "ControlPlaneNotReady", coderFailed: "CoderUnavailable" },
  stalls: {
    NameConflict: nameIsTaken,
    ImportFailed: (sim, { metadata, spec, status }) =>
      status.latestVersion.import === "Rejected"
        ? sim.faults.rejected.has(metadata.uid)
        : spec.source.files["main.tf"].includes(BROKEN),
    PinnedVersionUnavailable: (sim, object) =>
      !versionsOf(sim, object).some(({ name, failure }) => name === object.spec.activeVersion && !failure),
    CredentialNotOptedIn: (sim, object) => usesSecret(object) && !secretOf(sim, object).metadata.labels,
  },
  freezes: () => false,
  flawOfReady,
};
