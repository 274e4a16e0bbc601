// Generated code with thousands of sites that call into the runtime.
for (const name of ["assert", "child_process", "crypto", "http", "http2", "https", "readline", "stream", "url", "zlib"]) {
  require(name);
}
for (let i = 0; i < 1500; i++) {
  const body = `return JSON.stringify([text.replace(/a/g, "${i}").split("").sort(), new Map([[${i}, text]]).size])`;
  new Function("text", body)("banana");
}
