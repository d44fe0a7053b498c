const [list, form, input, output] = ["ul", "form", "input", "output"].map((tag) => document.querySelector(tag));

async function request(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    await request("messages", { method: "POST", body: input.value });
    input.value = output.value = "";
  } catch (error) {
    output.value = error.message;
  }
});

for (let last = 0; ; ) {
  try {
    const response = await request(`messages?after=${last}`);
    for (const message of await response.json()) {
      // textContent keeps what users type from being read as markup.
      list.appendChild(document.createElement("li")).textContent = message.text;
      last = message.id;
    }
  } catch {
    await new Promise((retry) => setTimeout(retry, 1000));
  }
}
