// MediaPipe's HandLandmarker.

/** Return a function that finds the hands in a video's current frame, and draws them on `canvas`. */
export async function createTracker([visionUrl, wasmLoaderPath, wasmBinaryPath, modelAssetPath], canvas) {
  const { DrawingUtils, HandLandmarker } = await import(visionUrl);
  const landmarker = await HandLandmarker.createFromOptions(
    { wasmLoaderPath, wasmBinaryPath },
    { baseOptions: { modelAssetPath }, runningMode: "VIDEO", numHands: 2 },
  );
  const drawing = new DrawingUtils(canvas.getContext("2d"));

  return function trackHands(video, timestampMs) {
    const { landmarks } = landmarker.detectForVideo(video, timestampMs);
    // Setting the size also clears the canvas.
    canvas.width = video.videoWidth;
    canvas.height = video.videoHeight;
    for (const hand of landmarks) {
      drawing.drawConnectors(hand, HandLandmarker.HAND_CONNECTIONS, { color: "white", lineWidth: 2 });
      drawing.drawLandmarks(hand, { color: "#ff7f0e", radius: 2 });
    }
    return landmarks;
  };
}
