/** The API server gives every Namespace this label, with the Namespace's name as its value. */
export const NAME_LABEL = "kubernetes.io/metadata.name";

/** The level of the Pod Security Standards below which a Namespace's pods are refused. */
export const ENFORCE_LABEL = "pod-security.kubernetes.io/enforce";
