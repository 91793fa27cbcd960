"""Writes small PDF files."""


def lines(*texts):
    return "BT /F 10 Tf 14 TL 50 750 Td " + "".join(f"({text}) ' " for text in texts) + "ET"


def cells(*rows, top=700, bold=1):
    """A table with columns 150 points apart. A cell may have several lines."""
    drawn = ""
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            place = f"/{'B' if number < bold else 'F'} 10 Tf 12 TL {50 + 150 * column} {top} Td "
            drawn += f"BT {place}" + "".join(f"({line}) ' " for line in cell.splitlines()) + "ET "
        top -= 8 + 12 * max(cell.count("\n") + 1 for cell in row)
    return drawn


def pdf(*pages, info="", trailer=""):
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    helvetica = "/Type/Font/Subtype/Type1/BaseFont/Helvetica"
    font = f"/Resources<</Font<</F<<{helvetica}>>/B<<{helvetica}-Bold>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 600 800]>>",
        f"<<{info}>>",
    ]
    for page in pages:
        objects.append(f"<</Type/Page/Parent 2 0 R{font}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(page)}>>\nstream\n{page}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, value in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{value}\nendobj\n"
    end = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R/Info 3 0 R{trailer}>>"
    return f"{body}{table}{end}\nstartxref\n{len(body)}\n%%EOF".encode()
