// The identity provider sends the user here. This hands its answer to the page that asked.

new BroadcastChannel("sign-in").postMessage(Object.fromEntries(new URLSearchParams(location.search)));
close();
