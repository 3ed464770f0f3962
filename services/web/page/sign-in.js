// Asks the user for a token, or has the hospital's identity provider give one. That happens in a
// window of its own, so a token that runs out costs no unsaved work.

import { $ } from "./dom.js";

const base64Url = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replace(/=/g, "").replace(/\+/g, "-").replace(/\//g, "_");
const randomText = () => base64Url(crypto.getRandomValues(new Uint8Array(32)));

async function ask(options) {
  const response = await fetch("sign-in", options);
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.message);
  return reply;
}

async function tokenFrom({ url, client_id }) {
  const popup = open("", "sign-in", "popup,width=520,height=680"); // Only a click may open one, so first.
  if (!popup) throw new Error("Allow this page to open a window");
  const [state, code_verifier] = [randomText(), randomText()];
  const code_challenge = base64Url(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(code_verifier)));
  const redirect_uri = new URL("signed-in.html", location).href;
  const channel = new BroadcastChannel("sign-in");
  const answer = await new Promise((resolve) => {
    channel.onmessage = ({ data }) => data.state === state && resolve(data);
    const query = { response_type: "code", scope: "openid profile email", code_challenge_method: "S256" };
    popup.location = `${url}?${new URLSearchParams({ ...query, client_id, redirect_uri, state, code_challenge })}`;
  });
  channel.close();
  if (!answer.code) throw new Error(`The identity provider refused: ${answer.error}`);
  return (await ask({ method: "POST", body: JSON.stringify({ code: answer.code, code_verifier, redirect_uri }) })).token;
}

let pending = null;

// Gives a token, or "" if the user gives up.
export function signIn(reason) {
  const dialog = $("sign-in");
  const explain = (error) => ($("sign-in-reason").textContent = `${error.message}.`);
  pending ??= new Promise((resolve) => {
    $("sign-in-reason").textContent = reason;
    dialog.returnValue = "";
    dialog.onclose = () => {
      resolve(dialog.returnValue === "ok" ? $("token").value.replace(/[^!-~]/g, "") : "");
      $("token").value = "";
      pending = null;
    };
    ask().then((provider) => {
      $("provider").hidden = !provider.url;
      $("provider").onclick = () =>
        tokenFrom(provider).then((token) => {
          $("token").value = token;
          dialog.close("ok");
        }, explain);
    }, explain);
    dialog.showModal();
  });
  return pending;
}
