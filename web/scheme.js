// Light or dark colours. The choice is the reader's and not the page's, so it stays out of the URL.

const SCHEME_KEY = "arcprof-scheme";

/**
 * A browser may refuse a page its storage. The choice then lasts until the page is closed.
 * @param {(storage: Storage) => void} use
 */
function withStorage(use) {
  try {
    use(localStorage);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

export function restoreScheme() {
  withStorage((storage) => (document.documentElement.style.colorScheme = storage.getItem(SCHEME_KEY) ?? ""));
}

/** Switches to the scheme that the system does not ask for, or back to following the system. */
export function toggleScheme() {
  const { style } = document.documentElement;
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  style.colorScheme = style.colorScheme === other ? "" : other;
  withStorage((storage) => storage.setItem(SCHEME_KEY, style.colorScheme));
}
