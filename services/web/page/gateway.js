// Calls to the server, which fail with words for the person at the page.

import { signIn } from "./sign-in.js";

const PLAIN_WORDS = {
  401: "Sign in to go on",
  413: "The file is too large",
  429: "The server cannot take this now",
  503: "A part of the service is down",
  504: "The server took too long",
};

let token = "";

export async function send(path, options = {}) {
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`v1/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({ message: `status ${response.status}` }));
  if (response.status === 401) {
    token = await signIn(token ? `Refused: ${body.message}.` : "");
    if (token) return send(path, options);
  }
  const error = new Error(`${PLAIN_WORDS[response.status] ?? "That did not work"}: ${body.message}.`);
  throw Object.assign(error, { status: response.status });
}

export const call = async (path, options) => (await send(path, options)).json();

export const post = (path, request) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(request) });

export const checkAccess = () => call("model");

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(file.size ? reader.result.split(",").pop() : "");
    reader.onerror = () => reject(new Error("The file cannot be read."));
    reader.readAsDataURL(file);
  });
}

const MAX_IMAGE_BYTES = 32 << 20;
const MAX_CLIP_BYTES = 256 << 20;

// `method` is "segment" or "classify". `image` is as in the API, but for its data.
export async function analyse(method, file, image, request) {
  if (file.size > MAX_IMAGE_BYTES) throw new Error("Outlining needs a file of at most 32 MiB.");
  return post(method, { image: { ...image, data: await base64Of(file) }, ...request });
}

// `method` is "exam" or "clip". `options` are by their paths.
export async function upload(method, file, options) {
  if (file.size > MAX_CLIP_BYTES) throw Object.assign(new Error("the file is over the limit of 256 MiB"), { status: 413 });
  const headers = { "Content-Type": "application/octet-stream" };
  return call(`${method}?${new URLSearchParams(options)}`, { method: "POST", headers, body: file });
}
