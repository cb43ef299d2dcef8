import { Problem, type ProblemStatus, problemOf } from "./problem.ts";

/**
 * Calls to a Durable Object. An object offers named *features*, each a class or a record of methods, and a caller
 * writes `await fleet.registry.list()`. Workers RPC strips an error of its class, so a `Problem` travels as data.
 */

type Answer = { value: unknown } | { status: ProblemStatus; detail: string; headers: Record<string, string> };

type RemoteFeature<Feature> = {
  [Name in keyof Feature]: Feature[Name] extends (...args: infer Args) => infer Value
    ? (...args: Args) => Promise<Awaited<Value>>
    : never;
};

export type Remote<Features> = { [Name in keyof Features]: RemoteFeature<Features[Name]> };

interface Callable {
  call(feature: string, method: string, args: unknown[]): Promise<Answer>;
}

/** The body of a Durable Object's `call` method. */
export async function answerCall(features: object, feature: string, method: string, args: unknown[]): Promise<Answer> {
  try {
    const target = Reflect.get(features, feature);
    return { value: await target[method](...args) };
  } catch (error) {
    const { status, message, headers } = problemOf(error);
    return { status, detail: message, headers };
  }
}

/** `stub` is asked for each call, because a stub that has thrown once stays broken. */
export function remote<Features>(stub: () => DurableObjectStub): Remote<Features> {
  const methodOf =
    (feature: string, method: string) =>
    async (...args: unknown[]) => {
      const answer = await (stub() as unknown as Callable).call(feature, method, args);
      if ("value" in answer) return answer.value;
      throw new Problem(answer.status, answer.detail, answer.headers);
    };
  return new Proxy({} as Remote<Features>, {
    get: (_, feature: string) => new Proxy({}, { get: (__, method: string) => methodOf(feature, method) }),
  });
}
