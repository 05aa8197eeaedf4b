// The worker that holds one stream of events for all tabs. A browser allows six
// connections to a server, so a stream for each tab would leave none for the mail.

const tabs = new BroadcastChannel(new URL(".", location.href).href);
const tell = tabs.postMessage.bind(tabs);
let source;

// A tab connects when it opens or hears nothing. A new stream begins with the state, which that tab needs.
addEventListener("connect", () => {
  source?.close();
  source = new EventSource("events");
  source.addEventListener("message", (event) => tell({ state: event.data }));
  source.addEventListener("beat", () => tell({}));
  source.addEventListener("error", () => tell({ lost: true }));
});
