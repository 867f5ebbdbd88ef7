// Mistakes in the settings for the pods, the Service and the Ingress of a managed control plane.
import { checkIngress } from "../../../src/workload/ingress.ts";
import { checkPodSettings } from "../../../src/workload/pod-checks.ts";
import { givenVolumes, mainSettings } from "../../../src/workload/pod-template.ts";
import { checkService } from "../../../src/workload/service.ts";
import { hasTLS } from "../../../src/workload/tls.ts";
import type { Spec } from "../schema.ts";
import { CONTAINER } from "./container.ts";
import { DATA_VOLUME, DATABASE_VARIABLE } from "./schema.ts";

/** As `field: complaint`. */
export function checkWorkloadSettings(spec: Spec): string | undefined {
  const probes = [
    ...(spec.readinessProbe?.enabled === false ? [] : ["readinessProbe"]),
    ...(spec.livenessProbe?.enabled ? ["livenessProbe"] : []),
  ];
  const fault =
    checkPodSettings(spec, CONTAINER, probes) ??
    checkService(spec.service, hasTLS(spec)) ??
    checkIngress(spec.expose?.ingress);
  if (fault) return fault;
  if (spec.database && mainSettings(spec).env.some(({ name }) => name === DATABASE_VARIABLE))
    return `spec.database: extraEnv or podTemplate sets ${DATABASE_VARIABLE} too; give only one of them`;
  const [field] = givenVolumes(spec).find(([, { name }]) => name === DATA_VOLUME) ?? [];
  return field && `${field}: the name ${DATA_VOLUME} is reserved`;
}
