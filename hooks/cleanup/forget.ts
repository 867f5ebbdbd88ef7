// `coder.com/forget-records` on a CoderCleanup passes down to the tasks through each child's `spec.forget`.
import { CLEANUP } from "../../src/kube/kinds.ts";
import { annotation, controllerOf, isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { objectsOf, type RelatedRule, type SyncRequest } from "../../src/kube/protocol.ts";
import { FORGET_ANNOTATION } from "../../src/ledger/annotations.ts";

/** Metacontroller updates no child that is being deleted or was restored without its owner. Such a child reads the CoderCleanups above it. */
export function forgetRules(child: KubeObject, above: string[]): RelatedRule[] {
  return isDeleting(child) || !controllerOf(child) ? [{ ...CLEANUP, names: above }] : [];
}

/** In the form of the annotation. */
export function forgottenIn({ parent, related }: SyncRequest, passedDown: string | undefined): string {
  const annotated = [parent, ...objectsOf(related, CLEANUP)].map((each) =>
    annotation(each, FORGET_ANNOTATION),
  );
  return [passedDown, ...annotated].join(",");
}
