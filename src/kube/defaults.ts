// Fields that a manifest may leave out and that the code still always sees, such as a name that defaults to the object's.
import type { TObject } from "@sinclair/typebox";
import type { KubeObject } from "./objects.ts";

/** The schema as the CRD has it, where these fields are not required. */
export function mayOmit<T extends TObject>(schema: T, ...fields: (keyof T["properties"])[]): TObject {
  return { ...schema, required: schema.required?.filter((field) => !fields.includes(field)) };
}

/** The object, with these values wherever its spec has none. The API server cannot derive one field from another. */
export function withDefaults(object: KubeObject, defaults: object): KubeObject {
  const given = Object.entries(object.spec ?? {}).filter(([, value]) => value !== null);
  return { ...object, spec: { ...defaults, ...Object.fromEntries(given) } };
}

/** A rule on a field itself does not run when the field is added or removed, so this one is for the whole object. */
export function fixedField(field: string, suffixOfDefault = "") {
  const value = (object: string) =>
    `(has(${object}.spec.${field}) ? ${object}.spec.${field} : self.metadata.name + '${suffixOfDefault}')`;
  return {
    rule: `${value("self")} == ${value("oldSelf")}`,
    message: `spec.${field} cannot change; create another object`,
  };
}
