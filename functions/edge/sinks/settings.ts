import type { Env } from "../env.ts";

/** A secret that comes from a file often ends in a newline. An empty value is an absent one. */
export function setting(env: Env, name: string): string | undefined {
  const value: unknown = Reflect.get(env, name);
  return (typeof value === "string" && value.trim()) || undefined;
}

export function requiredSetting(env: Env, name: string): string {
  const value = setting(env, name);
  if (value === undefined) throw new Error(`${name} is not set`);
  return value;
}

/** The message names the variable and never its value, since a sink's URL is often its credential. */
export function urlSetting(env: Env, name: string): string {
  const url = URL.parse(requiredSetting(env, name));
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new Error(`${name} is not an http or https URL with no user name`);
  }
  return url.href;
}
