// Calls to the server, which fail with words for the person at the page.

const PLAIN_WORDS = {
  401: "Sign in to go on",
  413: "The file is too large",
  429: "The server cannot take this now",
  503: "A part of the service is down",
  504: "The server took too long",
};

let token = "";
let signingIn = null;

function signIn(reason) {
  const dialog = document.getElementById("sign-in");
  signingIn ??= new Promise((resolve) => {
    document.getElementById("sign-in-reason").textContent = reason;
    dialog.returnValue = "";
    dialog.onclose = () => {
      const field = document.getElementById("token");
      token = field.value.replace(/[^!-~]/g, "");
      field.value = "";
      signingIn = null;
      resolve(dialog.returnValue === "ok");
    };
    dialog.showModal();
  });
  return signingIn;
}

async function call(path, options = {}) {
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`v1/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  const body = await response.json().catch(() => ({ message: `status ${response.status}` }));
  if (response.ok) return body;
  if (response.status === 401 && (await signIn(token ? `Refused: ${body.message}.` : ""))) {
    return call(path, options);
  }
  throw new Error(`${PLAIN_WORDS[response.status] ?? "This could not be analysed"}: ${body.message}.`);
}

export const checkAccess = () => call("model");

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(file.size ? reader.result.split(",").pop() : "");
    reader.onerror = () => reject(new Error("The file cannot be read."));
    reader.readAsDataURL(file);
  });
}

export const MAX_IMAGE_BYTES = 32 << 20;
const MAX_CLIP_BYTES = 256 << 20;

// `method` is "segment" or "classify". `frame` is 0 for a still image.
export async function analyse(method, file, frame, request) {
  if (file.size > MAX_IMAGE_BYTES) throw new Error("Single frames need a file of at most 32 MiB.");
  return call(method, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ image: { data: await base64Of(file), frame }, ...request }),
  });
}

export async function analyseClip(file, options) {
  if (file.size > MAX_CLIP_BYTES) throw new Error("The file is too large: the limit is 256 MiB.");
  await checkAccess();
  return call(`clip?${new URLSearchParams(options)}`, {
    method: "POST",
    headers: { "Content-Type": "application/dicom" },
    body: file,
  });
}
