// Coder's programs cannot send a key or token that ends in a newline, so the pods read such a value from a copy without it.
import { hash } from "node:crypto";
import { fitName } from "../kube/names.ts";
import { type KubeObject, type Manifest, secretText } from "../kube/objects.ts";
import { findSecret, type SyncRequest } from "../kube/protocol.ts";
import type { SecretRef } from "../ledger/record.ts";

interface Given {
  secretRef: Required<SecretRef>;
  /** Without the newline. */
  value: string;
  /** Where its owner allows it to go. */
  url: string;
}

export interface CleanCopy {
  secretRef: Required<SecretRef>;
  /** Until then, no pod may name the copy: its name could be someone else's. */
  isStored: boolean;
  manifest: Manifest;
}

/**
 * Undefined if no copy is needed. Each source and URL has its own, so a pod that restarts never sends one Coder's value
 * to another. `noun` goes into the copy's name.
 */
export function cleanCopyOf(
  { parent, related, children }: SyncRequest,
  { secretRef, value, url }: Given,
  noun: string,
  blankSecret: (parent: KubeObject, name: string) => Manifest,
): CleanCopy | undefined {
  const { key } = secretRef;
  if (secretText(findSecret(related, parent, secretRef.name), key) === value) return undefined;
  const suffix = `-${noun}-${hash("sha256", JSON.stringify([secretRef, url])).slice(0, 16)}`;
  const name = fitName(parent.metadata.name, { suffix, limit: 253 });
  const blank = blankSecret(parent, name);
  const isStored = secretText(findSecret(children, parent, name), key) === value;
  return {
    secretRef: { name, key },
    isStored,
    manifest: isStored ? blank : { ...blank, stringData: { [key]: value } },
  };
}

export function withCopy(secrets: Manifest[], copy: CleanCopy | undefined): Manifest[] {
  if (!copy) return secrets;
  return [...secrets.filter(({ metadata }) => metadata.name !== copy.secretRef.name), copy.manifest];
}
