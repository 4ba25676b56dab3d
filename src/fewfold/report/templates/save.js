// A canvas writes no resolution. This is PNG's pHYs chunk for 600 dpi, in base64.
const DPI = 600, RESOLUTION = "AAAACXBIWXMAAFxGAABcRgEUlENB";
for (const button of document.querySelectorAll("button.png")) {
  const svg = button.previousElementSibling;
  button.hidden = false;
  button.onclick = async () => {
    const image = new Image();
    image.src = svg.href;
    await image.decode();
    const canvas = document.createElement("canvas"), scale = DPI / 96;
    canvas.width = image.width * scale;
    canvas.height = image.height * scale;
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    const link = document.createElement("a");
    link.download = svg.download.replace(/svg$/, "png");
    // The signature and the header take 33 bytes, which are 44 characters.
    link.href = canvas.toDataURL().replace(/,.{44}/, (start) => start + RESOLUTION);
    link.click();
  };
}
