// A template's versions: an edit, a broken edit, and a roll back.
import { activeVersionOf } from "../fake-coder/template-people.ts";
import { current, DemoFailed, heading, say, settle } from "./narration.ts";

function showServed(stage, object) {
  const { templateID } = current(stage, object).status;
  const isIt = ({ id }) => id === templateID;
  const coder = [...stage.coders.values()].find(({ templates }) => templates.some(isIt));
  const version = activeVersionOf(coder, coder.templates.find(isIt));
  say(`Coder serves ${version.name}, with the files ${Object.keys(version.files).join(", ")}`);
  return version;
}

export async function showTemplate(stage, object) {
  const { kind, metadata } = object;
  async function edit(title, text, activeVersion = "") {
    heading(title);
    const spec = { activeVersion, source: { files: { "demo.tf": text } } };
    stage.store.patch(kind, metadata.namespace, metadata.name, { spec });
    await settle(stage, object);
    return showServed(stage, object);
  }
  const working = 'output "demo" { value = 1 }\n';
  const first = showServed(stage, object);
  const second = await edit("Add a file to the template", working);
  const afterFailure = await edit("Break that file", working.replace("1", "undeclared.name"));
  const pinned = await edit("Mend it, and roll back to the first version", working, first.name);
  if (second === first || afterFailure !== second || pinned !== first)
    throw new DemoFailed(
      "Expected the edit to be served, to outlast the broken edit, and to be rolled back.",
    );
}
