// What people do to templates in Coder, as `coder templates push` and the dashboard would.
import type { FakeCoder } from "./fake-coder.ts";

function createVersion(coder: FakeCoder, organization: string, name: string, template_id?: string) {
  const body = { name, template_id, storage_method: "file", provisioner: "terraform" };
  return coder.person.call("POST", `/organizations/${organization}/templateversions`, body);
}

export function createTemplate(
  coder: FakeCoder,
  name: string,
  { organization = "default", display_name = "" } = {},
) {
  const template_version_id = createVersion(coder, organization, "by-hand").id;
  coder.person.call("POST", `/organizations/${organization}/templates`, {
    name,
    display_name,
    template_version_id,
  });
  return coder.templates.at(-1)!;
}

/** Makes a version, and promotes it. */
export function pushVersion(coder: FakeCoder, template, name: string) {
  const { id } = createVersion(coder, template.organization_id, name, template.id);
  coder.person.call("PATCH", `/templates/${template.id}/versions`, { id });
  return coder.templateVersions.at(-1)!;
}

export const activeVersionOf = (coder: FakeCoder, template) =>
  coder.templateVersions.find(({ id }) => id === template.active_version_id)!;

export const valuesOf = (version) =>
  Object.fromEntries(version.variables.map(({ name, value }) => [name, value]));
