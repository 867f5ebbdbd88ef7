import { describe, expect, it } from "vitest";
import { coderObject, credential, externalPlane } from "../support/manifests.ts";
import { manifestsIn } from "./common/samples.ts";
import {
  appliedStage,
  bodies,
  emptyStage,
  FIRST,
  keyRef,
  keySecret,
  NOTICE_MS,
  ORIGIN,
  OTHER_ORIGIN,
  SECOND_VALUE,
} from "./common/stage.ts";
import { subject } from "./subject.ts";

const KIND = subject.kind;

describe("a provider", () => {
  it("reports its Secret before its control plane", async () => {
    const s = await emptyStage(subject);
    await s.world.apply(subject.manifest({ controlPlaneRef: { name: "later" } }));
    expect(s.state()).toBe("Stalled: CredentialSecretNotFound");
    await s.world.apply(keySecret());
    expect(s.state()).toBe("Reconciling: ControlPlaneNotReady");
    await s.world.apply(...externalPlane({ name: "later", token: s.coder.token }));
    expect(s.state()).toBe("Ready: Applied");
  });

  it.each([
    ["0b9e7c1a-5d2f-4e8a-9c3b-7f6a1d2e3c4b", "Stalled: InvalidSpec"],
    ["0b9e7c1a5d2f4e8a9c3b7f6a1d2e3c4b", "Stalled: InvalidSpec"],
    ["with.dot", "Stalled: InvalidSpec"],
    ["zb9e7c1a5d2f4e8a9c3b7f6a1d2e3c4b", "Ready: Applied"],
  ])("named %s is %s without admission", async (name, state) => {
    const s = await emptyStage(subject);
    await s.create({}, { name });
    expect(s.world.state(KIND, name)).toBe(state);
  });

  it("is not replaced when its type changes without admission", async () => {
    const s = await appliedStage(subject);
    const { sentWrites } = await s.world.during(() => s.edit({ type: "azure" }));
    expect([s.state(), sentWrites]).toEqual(["Stalled: InvalidSpec", []]);
  });

  it("sends its key with any new URL, so that a late update cannot part the two", async () => {
    const s = await appliedStage(subject);
    const { sentWrites } = await s.world.during(() => s.edit({ baseURL: `${ORIGIN}/v2` }));
    expect(bodies(sentWrites)).toEqual([{ base_url: `${ORIGIN}/v2`, api_keys: [{ api_key: FIRST }] }]);
  });

  it("changes nothing while Coder shows it under another name", async () => {
    const s = await appliedStage(subject);
    const change = (list) => list.map((each) => ({ ...each, name: "other", display_name: "Other" }));
    s.coder.inject({ method: "GET", path: subject.path }, { type: "rewrite", change });
    await s.world.run(NOTICE_MS);
    expect([s.state(), await s.stirring()]).toEqual(["Stalled: CoderAnswerMismatch", []]);
  });

  it("applies from the Go operator's sample", async ({ skip }) => {
    const sample = manifestsIn("../shared/samples/coder_v1alpha1_coderaiprovider.yaml");
    skip(!sample, "../shared/samples is absent");
    const { world, coder } = await emptyStage(subject);
    await world.apply(
      ...externalPlane({ name: "codercontrolplane-sample", token: coder.token }),
      credential("openai-api-key", { "api-key": FIRST }, "https://api.openai.com"),
      ...sample,
    );
    expect(world.state(KIND, "openai")).toBe("Ready: Applied");
    expect(coder.providers).toMatchObject([{ name: "openai", display_name: "OpenAI", enabled: true }]);
  });

  it.each(["ai-provider", "ai-provider-bedrock"])("applies from the example %s", async (name) => {
    const s = await emptyStage(subject);
    await s.world.apply(...manifestsIn(`manifests/examples/${name}.yaml`));
    expect(s.things()).toMatchObject([{ enabled: true }]);
  });
});

describe("a provider without a key", () => {
  const keysOf = (s) => s.things()[0].api_keys.map(({ secret }) => secret);

  it.each(["openai", "copilot"])("of type %s is created, follows its URL and comes to rest", async (type) => {
    const s = await emptyStage(subject);
    await s.world.apply(subject.manifest({ type, apiKeySecretRef: undefined }));
    await s.edit({ baseURL: `${ORIGIN}/v2` });
    expect(s.things()).toMatchObject([{ type, enabled: true, base_url: `${ORIGIN}/v2`, api_keys: [] }]);
    expect([s.state(), await s.stirring()]).toEqual(["Ready: Applied", []]);
  });

  it("gains and loses a key with its spec, and never takes the key along to a new URL", async () => {
    const s = await appliedStage(subject, { apiKeySecretRef: undefined });
    await s.edit({ apiKeySecretRef: keyRef });
    expect(keysOf(s)).toEqual([FIRST]);
    const { sentWrites } = await s.world.during(() =>
      s.edit({ apiKeySecretRef: null, baseURL: OTHER_ORIGIN }),
    );
    expect(bodies(sentWrites)).toEqual([{ base_url: OTHER_ORIGIN, api_keys: [] }]);
    await s.world.delete("Secret", "key");
    expect([s.state(), s.seen().enabled, await s.stirring()]).toEqual(["Ready: Applied", true, []]);
  });

  it("is set back when someone adds a key in Coder", async () => {
    const s = await appliedStage(subject, { apiKeySecretRef: undefined });
    s.admin(subject.tampering(SECOND_VALUE));
    await s.world.run(NOTICE_MS);
    expect([s.state(), keysOf(s)]).toEqual(["Ready: Applied", []]);
  });

  it("is the only kind of Copilot provider", async () => {
    const s = await appliedStage(subject, { type: "copilot" });
    expect([s.state(), s.things()]).toEqual(["Stalled: InvalidSpec", []]);
  });
});

describe("a Bedrock provider", () => {
  const AWS = "https://bedrock-runtime.us-east-1.amazonaws.com";
  const ROLE = "arn:aws:iam::123456789012:role/coder";
  const KEY_ID = "AKIA-an-access-key-id";
  const accessKey = { idSecretRef: { name: "aws", key: "id" }, secretRef: { name: "aws", key: "secret" } };
  const awsSecret = (secret = FIRST, origins = AWS) => credential("aws", { id: KEY_ID, secret }, origins);
  const provider = (settings, baseURL = AWS) => {
    const bedrock = { region: "us-east-1", model: "big", smallFastModel: "small", ...settings };
    return coderObject(KIND, "it", { controlPlaneRef: { name: "main" }, type: "bedrock", baseURL, bedrock });
  };

  it("gets, rotates and loses its access key", async () => {
    const s = await emptyStage(subject);
    await s.world.apply(awsSecret(), provider({ accessKey }));
    expect(s.things()[0].settings).toMatchObject({
      model: "big",
      access_key: KEY_ID,
      access_key_secret: FIRST,
    });
    await s.world.apply(awsSecret(SECOND_VALUE));
    expect(s.things()[0].settings.access_key_secret).toBe(SECOND_VALUE);
    await s.edit({ bedrock: { accessKey: null } });
    expect(s.things()[0].settings).toMatchObject({ access_key: "", access_key_secret: "" });
    expect([s.state(), await s.stirring()]).toEqual(["Ready: Applied", []]);
  });

  it("needs consent for STS to assume a role, and shows the external ID", async () => {
    const s = await emptyStage(subject);
    await s.world.apply(awsSecret(), provider({ accessKey, roleARN: ROLE }));
    expect([s.state(), s.things()]).toEqual(["Stalled: CredentialDestinationNotAllowed", []]);
    await s.world.apply(awsSecret(FIRST, `${AWS},https://sts.us-east-1.amazonaws.com`));
    expect(s.object().status.externalID).toMatch(/^\w{26}$/);
    expect(s.object().status.externalID).toBe(s.things()[0].settings.external_id);
    expect([s.state(), await s.stirring()]).toEqual(["Ready: Applied", []]);
  });

  it.each([
    [AWS, "Ready: Applied"],
    [ORIGIN, "Stalled: InvalidSpec"],
    [`${AWS}.service.test`, "Stalled: InvalidSpec"],
  ])("with Coder's own AWS identity at %s is %s", async (url, state) => {
    const s = await emptyStage(subject);
    await s.world.apply(provider({ roleARN: ROLE }, url));
    expect(s.state()).toBe(state);
  });

  it("needs its models, except for mantle", async () => {
    const s = await emptyStage(subject);
    await s.world.apply(provider({ model: undefined }));
    expect(s.state()).toBe("Stalled: InvalidSpec");
    await s.edit({ bedrock: { protocol: "mantle" } });
    expect(s.state()).toBe("Ready: Applied");
  });
});
