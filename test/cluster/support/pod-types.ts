// Condenses the API server's OpenAPI document into the source of src/workload/pod-types.ts.
const SCALARS = ["Quantity", "IntOrString", "Time", "FieldsV1"];

export async function podTypesSource(api): Promise<string> {
  const { schemas } = (await api.store.request("GET", "/openapi/v3/apis/apps/v1")).components;
  const { major, minor } = await api.store.request("GET", "/version");
  const types = new Map();

  function named(id) {
    const name = id.split(".").at(-1);
    if (SCALARS.includes(name) || types.has(name)) return name;
    const { properties, required = [] } = schemas[id];
    const fields = {};
    types.set(name, fields);
    for (const [field, schema] of Object.entries(properties))
      fields[required.includes(field) ? `${field}!` : field] = typeOf(schema);
    return name;
  }

  function typeOf(schema) {
    const ref = schema.$ref ?? schema.allOf?.[0].$ref;
    if (ref) return named(ref.split("/").at(-1));
    if (schema.items) return `${typeOf(schema.items)}[]`;
    if (schema.additionalProperties) return `${typeOf(schema.additionalProperties)}{}`;
    if (schema.enum) return `=${schema.enum.join("|")}`;
    return schema.type === "integer" ? schema.format : schema.type;
  }

  named("io.k8s.api.core.v1.PodTemplateSpec");
  const lines = [...types.keys()].sort().map((name) => `  ${name}: ${JSON.stringify(types.get(name))},`);
  return `// Generated from the API server's OpenAPI document by \`npx vitest run -u test/cluster/pod-template.test.ts\`.

export const KUBERNETES_VERSION = "${major}.${minor}";

/** The fields of a pod template. \`name!\` is required, \`T[]\` is a list, \`T{}\` is a map, and \`=a|b\` is a choice. */
// prettier-ignore
export const POD_TYPES: Record<string, Record<string, string>> = {
${lines.join("\n")}
};
`;
}
