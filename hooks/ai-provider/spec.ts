// The CRD's CEL rules again, for a request that met no admission, and the Secrets that a spec uses.
import type { CredentialUse } from "../../src/controller/update/declaration.ts";
import { LOWER_NAME } from "../../src/controller/update/spec-fields.ts";
import { specParser } from "../../src/kube/parse.ts";
import { AWS_ENDPOINT, COMPLAINTS, KEYLESS_TYPES, MAX_NAME_LENGTH, Spec, UUID_LIKE } from "./schema.ts";

export const parseSpec = specParser(
  Spec,
  ({ type, baseURL, bedrock, apiKeySecretRef }, { metadata: { name } }) => {
    if (name.length > MAX_NAME_LENGTH || !name.match(LOWER_NAME)) return `metadata.name: ${COMPLAINTS.name}`;
    if (name.match(UUID_LIKE)) return `metadata.name: ${COMPLAINTS.uuid}`;
    if (Boolean(bedrock) !== (type === "bedrock")) return `spec.bedrock: ${COMPLAINTS.bedrock}`;
    if (apiKeySecretRef && KEYLESS_TYPES.includes(type)) return `spec.apiKeySecretRef: ${COMPLAINTS.apiKey}`;
    if (!bedrock) return undefined;
    if (bedrock.protocol !== "mantle" && !(bedrock.model && bedrock.smallFastModel)) {
      return `spec.bedrock: ${COMPLAINTS.models}`;
    }
    return bedrock.accessKey || baseURL.match(AWS_ENDPOINT)
      ? undefined
      : `spec.baseURL: ${COMPLAINTS.ambient}`;
  },
);

function stsOrigin(region: string): string {
  return `https://sts.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
}

export function uses({ baseURL, apiKeySecretRef, bedrock }: Spec): CredentialUse[] {
  // An access key signs requests to Bedrock or, to assume a role, to STS. The role's session then goes to Bedrock.
  const destinations = bedrock?.roleARN ? [baseURL, stsOrigin(bedrock.region)] : [baseURL];
  const refs = [
    { slot: "apiKey", field: "spec.apiKeySecretRef", ref: apiKeySecretRef },
    {
      slot: "accessKeyID",
      field: "spec.bedrock.accessKey.idSecretRef",
      ref: bedrock?.accessKey?.idSecretRef,
    },
    {
      slot: "accessKeySecret",
      field: "spec.bedrock.accessKey.secretRef",
      ref: bedrock?.accessKey?.secretRef,
    },
  ];
  return refs.flatMap(({ ref, ...use }) =>
    ref ? [{ ...use, name: ref.name, key: ref.key, destinations, form: "header" as const }] : [],
  );
}
