// Talking to the server. Addresses are relative, so each carries the token in the page's own.

/** The server was reached, and said what is wrong. */
export class Refusal extends Error {}

const UNREACHABLE =
  "The server cannot be reached. If it has stopped, run cry review again and open the new address.";
const RESTARTED = "The server was started again. Open the new address that cry review printed.";

export async function request(path, query = {}, options = {}) {
  let response;
  try {
    response = await fetch(`api/${path}?${new URLSearchParams(query)}`, options);
  } catch {
    throw new Error(UNREACHABLE);
  }
  if (response.ok) return response;
  if (response.status === 403) throw new Refusal(RESTARTED);
  const said = await response
    .json()
    .catch(() => ({ error: "The server failed. See its terminal." }));
  throw new (response.status === 400 ? Refusal : Error)(said.error);
}

export const get = async (path, query) => (await request(path, query)).json();

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  const signal = AbortSignal.timeout(30_000);
  return (
    await request(path, {}, { method: "POST", headers, signal, body: JSON.stringify(body) })
  ).json();
}

/** Wraps `load` so that an answer is dropped, as undefined, if a later call has been made. */
export function latestOnly(load) {
  let calls = 0;
  return async (...given) => {
    const call = ++calls;
    const answer = await load(...given);
    return call === calls ? answer : undefined;
  };
}
