"""Writes made-up support tickets for four teams, as the guide to few labels uses them.

tickets.csv has 300 with a label, and inbox.csv 10,000 without. answers.csv has the labels of
those, and stands in for a person who labels them.
"""

import random

import polars as pl

# For each team: what its tickets are about, and what they say of it.
TEAMS = {
    "billing": (
        "invoice,receipt,refund,payment,bill,charge,fee,direct debit,voucher,deposit,VAT,discount,"
        "tax,price,credit,cheque,loan,rebate,balance,interest,cashback,instalment,fare,tariff,cost,"
        "quote,premium,surcharge,cash,money,coupon,overdraft,debt,rent,expense,reimbursement",
        "is too high,was taken twice,is overdue,was declined,shows euros,bounced,is unpaid",
    ),
    "delivery": (
        "parcel,package,courier,shipment,box,pallet,driver,van,envelope,crate,pickup,freight,"
        "cargo,lorry,truck,carton,letter,post,carrier,container,packet,consignment,bundle,sack,"
        "postage,airmail,haulier,dispatch,shipper,mailbag,transport,drop-off,packaging,trailer",
        "never came,went next door,is held at customs,got soaked,is a week late,left the depot",
    ),
    "account": (
        "password,login,username,profile,passkey,PIN,email address,avatar,nickname,membership,"
        "passcode,identity,credential,user ID,surname,signup,registration,authenticator,alias,"
        "passphrase,permission,role,verification,security question,logon,access,privacy,bio",
        "is locked,was hacked,has expired,needs a reset,was suspended,is already taken",
    ),
    "technical": (
        "app,website,search,export,plugin,dashboard,API,sync,upload,installer,widget,map,"
        "browser,server,database,editor,screen,toolbar,firmware,script,menu,cursor,cache,video,"
        "program,download,interface,button,compiler,printer,network,desktop,window,extension",
        "crashes,freezes,times out,drains the battery,will not load,flickers,runs slowly",
    ),
}
VAGUE = ["is wrong", "is missing", "looks odd", "has changed", "is a problem"]


def ticket(draw):
    team = draw.choice(list(TEAMS))
    things, troubles = (words.split(",") for words in TEAMS[team])
    thing = draw.choice(things if draw.random() < 0.92 else ["order", "request"])
    trouble = draw.choice(troubles if draw.random() < 0.4 else VAGUE)
    return {"text": f"my {thing} {trouble}", "team": team}


draw = random.Random(0)
tickets = pl.DataFrame([ticket(draw) for _ in range(10_300)])
tickets[:300].write_csv("tickets.csv")
tickets[300:].drop("team").write_csv("inbox.csv")
tickets[300:].write_csv("answers.csv")
