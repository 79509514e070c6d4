// The "Try it" page: its downloads, controls and frame loop. The exported model holds all the gesture logic.
import { downloadFile, restrictConnections } from "./try-it/downloads.js";
import { openModel } from "./try-it/model.js";
import { createTracker } from "./try-it/tracker.js";

const VISION_URL = "https://cdn.jsdelivr.net/npm/@mediapipe/tasks-vision@1.2.3";
const RUNTIME_URL = "https://cdn.jsdelivr.net/npm/onnxruntime-web@1.31.1/dist";
const TRACKER_URLS = [
  `${VISION_URL}/vision_bundle.mjs`,
  `${VISION_URL}/wasm/vision_wasm_internal.js`,
  `${VISION_URL}/wasm/vision_wasm_internal.wasm`,
  "https://storage.googleapis.com/mediapipe-models/hand_landmarker/hand_landmarker/float16/1/hand_landmarker.task",
];
const RUNTIME_URLS = [
  `${RUNTIME_URL}/ort.wasm.min.mjs`,
  `${RUNTIME_URL}/ort-wasm-simd-threaded.mjs`,
  `${RUNTIME_URL}/ort-wasm-simd-threaded.wasm`,
];
const DEFAULT_MODEL_NAME = "hp_gcn_live";
const DEFAULT_MODEL_URL = import.meta.resolve(`./${DEFAULT_MODEL_NAME}.onnx`);
const EXPECTED_FILE = "Expected the .onnx file of a streaming model, as from: handgcn export hp_gcn_live live.onnx";
const CAMERA_REMEDIES = {
  NotAllowedError: "The camera was refused. Allow it in this site's settings, beside the address.",
  NotFoundError: "No camera was found. Connect one.",
  NotReadableError: "The camera is in use. Close the other application.",
};
const MAX_LOG_LENGTH = 3;

const getElement = (name) => document.getElementById(`try-${name}`);
const createElement = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
const setText = (name, text) => (getElement(name).textContent = text);
const video = getElement("video");
const fileInput = getElement("file");
const gestureList = document.querySelector(".gesture-list");
const figuresByLabel = new Map([...gestureList.children].map((figure) => [figure.dataset.label, figure]));
const firstModel = Promise.withResolvers();
let model, trackerPromise, runController;

function showProgress(byteCount) {
  setText("progress", byteCount === null ? "" : `Downloading: ${(byteCount / 1e6).toFixed(1)} MB`);
}

function downloadFiles(urls) {
  return Promise.all(urls.map((url) => downloadFile(url, showProgress)));
}

function useModel(newModel, name) {
  model = newModel;
  firstModel.resolve();
  setText("model", name);
  const labels = new Set(model.labels).difference(new Set(["none"]));
  const pictured = [...figuresByLabel.values()].filter((figure) => labels.has(figure.dataset.label));
  const unpictured = [...labels.difference(figuresByLabel)].map((label) => createElement("figure", label));
  gestureList.replaceChildren(...pictured, ...unpictured);
}

async function loadDefaultModel() {
  if (model) return;
  const [modelUrl, ...runtimeUrls] = await downloadFiles([DEFAULT_MODEL_URL, ...RUNTIME_URLS]);
  const defaultModel = await openModel(modelUrl, runtimeUrls);
  // The user may have chosen a file during the download.
  if (!model) useModel(defaultModel, DEFAULT_MODEL_NAME);
}

async function loadChosenModel() {
  const [file] = fileInput.files;
  setText("file-error", file ? "" : `No file was chosen. ${EXPECTED_FILE}`);
  if (!file) return;
  try {
    const runtimeUrls = await downloadFiles(RUNTIME_URLS);
    const chosenModel = await openModel(await file.arrayBuffer(), runtimeUrls).catch((cause) => {
      throw new Error(`${file.name} cannot be used. ${EXPECTED_FILE}`, { cause });
    });
    if (file === fileInput.files[0]) useModel(chosenModel, file.name);
  } catch (error) {
    if (file !== fileInput.files[0]) return;
    setText("file-error", error.message);
    fileInput.value = ""; // Otherwise, choosing the same file again fires no event.
  }
}

async function openCamera(signal) {
  if (!isSecureContext) throw new Error("Browsers allow the camera only over https or on localhost. Open the page there.");
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user" } }).catch((cause) => {
    throw new Error(CAMERA_REMEDIES[cause.name] ?? `The camera cannot be opened (${cause.message}).`, { cause });
  });
  const [track] = stream.getTracks();
  if (signal.aborted) return track.stop();
  signal.addEventListener("abort", () => track.stop());
  track.onended = () => stopRun("The camera was disconnected. Connect it, then press Start.");
  video.srcObject = stream;
  await video.play();
}

function loadTracker() {
  trackerPromise ??= downloadFiles(TRACKER_URLS)
    .then((urls) => createTracker(urls, getElement("canvas")))
    .catch((error) => {
      trackerPromise = undefined;
      throw error;
    });
  return trackerPromise;
}

async function watchCamera(signal) {
  setText("status", "Waiting for the camera…");
  await openCamera(signal);
  signal.throwIfAborted();
  setText("status", "Loading…");
  const [trackHands] = await Promise.all([loadTracker(), Promise.race([loadDefaultModel(), firstModel.promise])]);
  signal.throwIfAborted();
  setText("status", "Watching. Show a hand, rest it, and make a gesture.");
  while (true) {
    await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
    signal.throwIfAborted();
    const timestampMs = performance.now();
    const hands = trackHands(video, timestampMs);
    const events = await model.detectEvents(hands, timestampMs, [video.videoWidth, video.videoHeight]);
    events.forEach(showEvent);
  }
}

function showEvent({ label, score, hand }) {
  const item = createElement("li", label);
  item.append(createElement("small", ` ${score.toFixed(2)}, ${hand === "both" ? "both hands" : `${hand} hand`}`));
  getElement("log").prepend(item);
  getElement("log").children[MAX_LOG_LENGTH]?.remove();
}

function setRunning(isRunning) {
  getElement("start").disabled = isRunning;
  getElement("stop").disabled = !isRunning;
}

function startRun() {
  runController = new AbortController();
  const { signal } = runController;
  setRunning(true);
  setText("file-error", "");
  getElement("log").replaceChildren();
  watchCamera(signal).catch((error) => {
    if (!signal.aborted) stopRun(`${error.message} Then press Start again.`);
  });
}

function stopRun(message) {
  runController.abort();
  video.srcObject = null;
  getElement("canvas").getContext("2d").reset();
  setRunning(false);
  setText("status", message);
}

restrictConnections([...TRACKER_URLS, ...RUNTIME_URLS]);
getElement("start").onclick = startRun;
getElement("stop").onclick = () => stopRun("Stopped. The camera is off.");
fileInput.onchange = loadChosenModel;
