import { InputError } from "../../../shared/errors.ts";

/** The API server said no or, with status 0, could not be reached. A command that ends on it exits 2. */
export class KubeError extends InputError {
  override name = "KubeError";
  readonly status: number;

  constructor(status: number, message: string, options?: ErrorOptions) {
    super(message, options);
    this.status = status;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is KubeError {
  return error instanceof KubeError && statuses.includes(error.status);
}
