// How Metacontroller marks what is its own.
import { type Hook, hookName } from "../../controller/hook.ts";

export const CHILD_LABEL = "controller-uid";
export const DECORATOR_ANNOTATION = "metacontroller.k8s.io/decorator-controller";
export const LAST_APPLIED = "metacontroller.k8s.io/last-applied-configuration";

export function finalizerOf(hook: Hook): string {
  return `metacontroller.io/${hook.type}controller-${hookName(hook)}`;
}

/** The name of the decorator that gives objects of one resource attachments of another. */
export function decoratorFor(hooks: readonly Hook[], owner: string, attachment: string): string | undefined {
  const hook = hooks.find(
    (each) =>
      each.type === "decorator" &&
      each.resources.some(({ plural }) => plural === owner) &&
      each.attachments?.some(({ plural }) => plural === attachment),
  );
  return hook && hookName(hook);
}
