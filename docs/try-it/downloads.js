// Downloads with progress and a timeout. The libraries receive their files as object URLs, because a browser caches
// a failed `import()`, and ONNX Runtime a failed initialisation, until the page is reloaded.
const STALL_TIMEOUT_SECONDS = 20;

const downloadsByUrl = new Map();
let activeCount = 0;
let receivedByteCount = 0;

/** Allow requests only to the page's origin and `urls`. This blocks MediaPipe's usage metrics. */
export function restrictConnections(urls) {
  const policy = document.createElement("meta");
  policy.httpEquiv = "Content-Security-Policy";
  policy.content = [
    "default-src 'self'",
    `connect-src 'self' blob: ${urls.join(" ")}`,
    "script-src 'self' blob: 'wasm-unsafe-eval'",
    "img-src 'self' data:",
    "style-src 'self' 'unsafe-inline'",
  ].join("; ");
  document.head.append(policy);
}

/**
 * Return an object URL with the content of `url`. Only a failed download is repeated by a later call.
 * `onProgress` receives the bytes of all downloads so far, and `null` once none is active.
 */
export function downloadFile(url, onProgress) {
  if (!downloadsByUrl.has(url)) {
    const download = fetchBlob(url, onProgress).then(URL.createObjectURL, (cause) => {
      downloadsByUrl.delete(url);
      const fileName = url.split("/").at(-1);
      throw new Error(`${fileName} could not be downloaded (${cause.message}). Check the connection.`, { cause });
    });
    downloadsByUrl.set(url, download);
  }
  return downloadsByUrl.get(url);
}

async function fetchBlob(url, onProgress) {
  const controller = new AbortController();
  const abortDownload = () => controller.abort(new Error(`timeout: no data for ${STALL_TIMEOUT_SECONDS} s`));
  let timer;
  function recordProgress(byteCount) {
    clearTimeout(timer);
    timer = setTimeout(abortDownload, 1000 * STALL_TIMEOUT_SECONDS);
    receivedByteCount += byteCount;
    onProgress(receivedByteCount);
  }

  activeCount += 1;
  recordProgress(0);
  try {
    const response = await fetch(url, { signal: controller.signal });
    if (!response.ok) throw new Error(`status ${response.status}`);
    const reader = response.body.getReader();
    const chunks = [];
    while (true) {
      const { done, value } = await reader.read();
      if (done) return new Blob(chunks, { type: response.headers.get("Content-Type") });
      chunks.push(value);
      recordProgress(value.length);
    }
  } finally {
    clearTimeout(timer);
    activeCount -= 1;
    if (activeCount === 0) onProgress(null);
  }
}
