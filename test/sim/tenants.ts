// What a platform team and its tenants do. The tenants try whatever their own specs, Secrets and annotations allow.
import { patch, remove } from "./actions.ts";
import { KINDS } from "./kinds/index.ts";
import { pickFrom } from "./people.ts";
import { describe, isDeleting, isTenant, keyOf, recordsOf } from "./records.ts";
import { PLATFORM, someAdmissions, TENANTS } from "./tenancy.ts";

const someTenant = (sim) =>
  pickFrom(sim, sim.kinds.flatMap(({ kind }) => sim.store.list(kind)).filter(isTenant));

const byTenant = (act) => (sim) => {
  const object = someTenant(sim);
  return (
    object &&
    act(
      sim,
      object,
      KINDS.find(({ kind }) => kind === object.kind),
    )
  );
};

const othersThing = (sim, object, kind) =>
  pickFrom(
    sim,
    [...sim.ownership.entries.values()].filter(
      (entry) =>
        entry.kind === kind &&
        entry.goneAt === undefined &&
        entry.owner?.metadata.namespace !== object.metadata.namespace,
    ),
  );

const changeAdmissions = (next) => (sim) => {
  const plane = pickFrom(sim, sim.store.list("CoderControlPlane", PLATFORM));
  return plane && patch(sim, plane, { spec: { tenants: next(sim, plane.spec.tenants) } });
};

export const ON_TENANTS = {
  "change the admissions": [14, changeAdmissions(someAdmissions)],
  "withdraw an admission": [
    14,
    changeAdmissions(({ random }, tenants) => {
      const namespace = random.pick(TENANTS);
      return tenants.filter(({ namespaces }) => !namespaces.includes(namespace));
    }),
  ],
  "delete a tenant's namespace": [
    4,
    byTenant((sim, { metadata }) => remove(sim, sim.store.get("Namespace", undefined, metadata.namespace))),
  ],
  "a tenant asks for more": [
    8,
    byTenant((sim, object, kind) => {
      const tags = sim.random.pick([{ pool: null }, { other: "x" }, { pool: "c" }]);
      return kind.thing === "key" ? patch(sim, object, { spec: { tags } }) : undefined;
    }),
  ],
  "a tenant holds on": [
    10,
    byTenant((sim, object, kind) => {
      const record = pickFrom(sim, recordsOf(object));
      if (!kind.pods || !record) return undefined;
      return patch(
        sim,
        object,
        sim.random.pick([
          { spec: { deletionPolicy: "Retain" } },
          { metadata: { labels: null } },
          { metadata: { annotations: { "coder.com/forget-records": record.id ?? keyOf(record) } } },
          ...(kind.thing === "key" ? [{ spec: { terminationGracePeriodSeconds: 600 } }] : []),
        ]),
      );
    }),
  ],
  "a tenant vanishes": [
    5,
    byTenant((sim, object, kind) => {
      if (!kind.pods || isDeleting(object)) return undefined;
      patch(sim, object, { metadata: { finalizers: null } });
      return remove(sim, object);
    }),
  ],
  "a tenant plants another's value": [
    6,
    byTenant((sim, object, kind) => {
      const { secretRef } = recordsOf(object).find(({ state }) => state === "applied") ?? {};
      const secret = secretRef && sim.store.get("Secret", object.metadata.namespace, secretRef.name);
      const entry = secret && othersThing(sim, object, kind);
      if (!entry?.thing.secret) return undefined;
      sim.secrecy.leak(entry.thing.secret);
      const uid = entry.owner?.metadata.uid ?? "someone";
      patch(sim, object, { metadata: { annotations: { "coder.com/adopt-records": uid } } });
      const data = { [secretRef.key]: Buffer.from(entry.thing.secret).toString("base64") };
      patch(sim, secret, { metadata: { annotations: { "coder.com/owner-uid": uid } }, data });
      return `${describe(secret)} holds ${entry.name}`;
    }),
  ],
};
