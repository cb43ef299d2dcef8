import type { Handler } from "../kubernetes/pod-spec.ts";
import { TEMPLATE_METADATA, URL_PATH } from "./metadata.ts";
import { sleepSecondsOf } from "./pre-stop.ts";
import { applyShape, hidingRest, reduced, type Shape } from "./shape.ts";

// Nothing in a pod template is dropped, so that any change to one shows as the start of a rollout.

const httpGet = hidingRest("host port scheme", { path: URL_PATH, httpHeaders: hidingRest("name") });
/** A hook often calls a chat or monitoring service, whose path is the credential. */
const hookGet = hidingRest("host port scheme", { httpHeaders: hidingRest("name") });
const handler = hidingRest("tcpSocket sleep", { httpGet: hookGet });

const probe = hidingRest(
  `tcpSocket grpc initialDelaySeconds periodSeconds timeoutSeconds successThreshold failureThreshold
   terminationGracePeriodSeconds`,
  { httpGet },
);

/** A command that sleeps is hidden like any other, and gains the `sleep` action that lasts as long. */
const preStop = reduced<Handler>(hidingRest("tcpSocket", { httpGet: hookGet, sleep: "dropped" }), (hook, trimming) => {
  const trimmed = applyShape(handler, hook, trimming);
  const seconds = sleepSecondsOf(hook);
  return seconds === undefined ? trimmed : { ...(trimmed as Handler), sleep: { seconds } };
});

const securityContext = hidingRest(
  `allowPrivilegeEscalation appArmorProfile capabilities fsGroup fsGroupChangePolicy privileged procMount
   readOnlyRootFilesystem runAsGroup runAsNonRoot runAsUser seLinuxChangePolicy seLinuxOptions seccompProfile
   supplementalGroups supplementalGroupsPolicy sysctls`,
  { windowsOptions: hidingRest("gmsaCredentialSpecName hostProcess runAsUserName") },
);

const container = hidingRest(
  `name image imagePullPolicy ports resources resizePolicy restartPolicy restartPolicyRules envFrom volumeMounts
   volumeDevices workingDir stdin stdinOnce tty terminationMessagePath terminationMessagePolicy targetContainerName`,
  {
    env: hidingRest("name valueFrom"),
    readinessProbe: probe,
    livenessProbe: probe,
    startupProbe: probe,
    lifecycle: hidingRest("stopSignal", { postStart: handler, preStop }),
    securityContext,
  },
);

export const CLAIM_SPEC: Shape = hidingRest(
  `accessModes resources selector storageClassName volumeMode volumeName volumeAttributesClassName dataSource
   dataSourceRef`,
);

export const CLAIM_TEMPLATE: Shape = hidingRest("apiVersion kind status", {
  metadata: TEMPLATE_METADATA,
  spec: CLAIM_SPEC,
});

/** A storage driver's options and addresses are hidden. */
const driverSource = hidingRest("driver fsType readOnly secretName secretRef nodePublishSecretRef");

const volume = hidingRest("name configMap secret projected persistentVolumeClaim emptyDir hostPath downwardAPI image", {
  ephemeral: hidingRest("", { volumeClaimTemplate: CLAIM_TEMPLATE }),
  ...Object.fromEntries(
    "azureFile cephfs cinder csi flexVolume iscsi nfs rbd scaleIO storageos"
      .split(" ")
      .map((key) => [key, driverSource]),
  ),
});

export const POD_SPEC: Shape = hidingRest(
  `activeDeadlineSeconds affinity automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks hostAliases hostIPC
   hostNetwork hostPID hostUsers hostname hostnameOverride imagePullSecrets nodeName nodeSelector os overhead
   preemptionPolicy priority priorityClassName readinessGates resourceClaims resources restartPolicy runtimeClassName
   schedulerName schedulingGates serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain
   terminationGracePeriodSeconds tolerations topologySpreadConstraints`,
  {
    containers: container,
    initContainers: container,
    ephemeralContainers: container,
    volumes: volume,
    securityContext,
  },
);

export const POD_TEMPLATE: Shape = hidingRest("", { metadata: TEMPLATE_METADATA, spec: POD_SPEC });
