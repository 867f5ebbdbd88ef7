// Repeats the CRD's CEL rules, in case the API server did not apply them, and lists a spec's Secrets.
import type { CredentialUse } from "../../src/controller/update/declaration.ts";
import { LOWER_NAME } from "../../src/controller/update/spec-fields.ts";
import { specParser } from "../../src/kube/parse.ts";
import { AWS_ENDPOINT, COMPLAINTS, KEYLESS_TYPES, MAX_NAME_LENGTH, Spec, UUID_LIKE } from "./schema.ts";

export const parseSpec = specParser(Spec, (spec, { metadata: { name } }) => {
  const { type, baseURL, bedrock, apiKeySecretRef } = spec;
  if (name.length > MAX_NAME_LENGTH || !name.match(LOWER_NAME)) return `metadata.name: ${COMPLAINTS.name}`;
  if (name.match(UUID_LIKE)) return `metadata.name: ${COMPLAINTS.uuid}`;
  if (Boolean(bedrock) !== (type === "bedrock")) return `spec.bedrock: ${COMPLAINTS.bedrock}`;
  if (apiKeySecretRef && KEYLESS_TYPES.includes(type)) return `spec.apiKeySecretRef: ${COMPLAINTS.apiKey}`;
  if (!bedrock) return undefined;
  const { protocol, model, smallFastModel, accessKey } = bedrock;
  if (protocol !== "mantle" && !(model && smallFastModel)) return `spec.bedrock: ${COMPLAINTS.models}`;
  return accessKey || baseURL.match(AWS_ENDPOINT) ? undefined : `spec.baseURL: ${COMPLAINTS.ambient}`;
});

function stsOrigin(region: string): string {
  return `https://sts.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
}

export function uses({ baseURL, apiKeySecretRef, bedrock }: Spec): CredentialUse[] {
  // An access key signs requests to Bedrock or, to assume a role, to STS. The role's session then goes to Bedrock.
  const destinations = bedrock?.roleARN ? [baseURL, stsOrigin(bedrock.region)] : [baseURL];
  const use = (slot: string, field: string, ref: Spec["apiKeySecretRef"]): CredentialUse[] =>
    ref ? [{ slot, field, name: ref.name, key: ref.key, destinations, form: "header" }] : [];
  return [
    ...use("apiKey", "spec.apiKeySecretRef", apiKeySecretRef),
    ...use("accessKeyID", "spec.bedrock.accessKey.idSecretRef", bedrock?.accessKey?.idSecretRef),
    ...use("accessKeySecret", "spec.bedrock.accessKey.secretRef", bedrock?.accessKey?.secretRef),
  ];
}
