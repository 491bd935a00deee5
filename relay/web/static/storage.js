// What the browser keeps for a seat.

// The seat that `tailroom web` gives. All of it stays in its tab, since the port may pass to another program.
export const LOCAL = "local";

export const storageFor = (seat) => (seat === LOCAL ? sessionStorage : localStorage);

// Values of one kind. Each has a `seat`, and a name of its own, so that two tabs overwrite nothing else.
export function shelf(kind) {
  const prefix = `tailroom.1.${kind}.`;
  const stores = [sessionStorage, localStorage];
  const get = (name) => JSON.parse(sessionStorage[prefix + name] ?? localStorage[prefix + name] ?? "null");
  const remove = (name) => stores.forEach((store) => store.removeItem(prefix + name));
  const names = () =>
    stores.flatMap(Object.keys).filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
  return {
    get,
    remove,
    all: () => names().map(get),
    clear: (seat) => names().filter((name) => get(name).seat === seat).forEach(remove),
    // False if the browser has no room for it.
    set(name, value) {
      try {
        storageFor(value.seat).setItem(prefix + name, JSON.stringify(value));
        return true;
      } catch {
        remove(name);
        return false;
      }
    },
  };
}
