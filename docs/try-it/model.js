// An exported streaming model in ONNX Runtime.
const THRESHOLD = 0.35;
const TRACK_TIMEOUT_MS = 400;
const EVENT_COLUMN_COUNT = 6;

/** Open `source`, a URL or bytes. Return its labels, and a function from each frame's hands to its events. */
export async function openModel(source, [runtimeUrl, loaderUrl, wasmUrl]) {
  const ort = await import(runtimeUrl);
  ort.env.wasm.wasmPaths = { mjs: loaderUrl, wasm: wasmUrl };
  const session = await ort.InferenceSession.create(source);
  const stateInput = session.inputMetadata.find((input) => input.name === "state");
  if (!stateInput) throw new Error('The model has no "state" input. Expected a streaming model.');
  const initialState = new ort.Tensor("float32", new Float32Array(stateInput.shape[0]));
  let state = initialState;
  let lastTimestampMs = -Infinity;

  function runStep(hands, timestampMs, imageSize) {
    const landmarks = new Float32Array(2 * 21 * 3);
    landmarks.set(hands.flat().flatMap(({ x, y, z }) => [x, y, z]));
    return session.run({
      landmarks: new ort.Tensor("float32", landmarks, [1, 2, 21, 3]),
      milliseconds: new ort.Tensor("int32", Int32Array.of(timestampMs)),
      image_size: new ort.Tensor("float32", imageSize),
      mirrored: new ort.Tensor("float32", [0]), // Only the display is flipped.
      threshold: new ort.Tensor("float32", [THRESHOLD]),
      state,
    });
  }

  const labels = JSON.parse(new TextDecoder().decode((await runStep([], 0, [1, 1])).labels.data));

  async function detectEvents(hands, timestampMs, imageSize) {
    const outputs = await runStep(hands, timestampMs, imageSize);
    // In a longer interval the model loses the hand. It can mistake several such losses of a still hand for a swipe,
    // so each starts a new stream.
    state = timestampMs - lastTimestampMs > TRACK_TIMEOUT_MS ? initialState : outputs.next_state;
    lastTimestampMs = timestampMs;
    const events = [];
    for (let offset = 0; offset < outputs.events.size; offset += EVENT_COLUMN_COUNT) {
      const [score, labelIndex, handCode] = outputs.events.data.subarray(offset);
      if (score > 0) events.push({ label: labels[labelIndex], score, hand: ["left", "both", "right"][handCode + 1] });
    }
    return events;
  }

  return { labels, detectEvents };
}
