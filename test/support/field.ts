/** The field samples: manifests that once went wrong. They lie beside the checkout, and are read in place. */
import { existsSync, readFileSync } from "node:fs";
import { test } from "vitest";
import { parseAllDocuments } from "yaml";

const FOLDER = new URL("../../../shared/samples/field/", import.meta.url);

/** The address of the external Coder in the samples, and the token that they hold for it. */
export const SAMPLE_URL = "https://coder.example.com";
const SAMPLE_TOKEN = "placeholder-token";

/** A sample's manifests. A `token` takes the place of the sample's own, so that a test's Coder accepts it. */
export function fieldSample(name, { token = SAMPLE_TOKEN } = {}) {
  const text = readFileSync(new URL(`${name}.yaml`, FOLDER), "utf8").replaceAll(SAMPLE_TOKEN, token);
  return parseAllDocuments(text).map((each) => each.toJS());
}

/** A test of one sample, which is skipped with the reason when the samples are absent. `run` gets a reader for it. */
export function sampleTest(name, title, run, timeout) {
  test(`${name}: ${title}`, { timeout }, (context) => {
    context.skip(!existsSync(FOLDER), "../shared/samples/field is absent");
    return run((options) => fieldSample(name, options));
  });
}
